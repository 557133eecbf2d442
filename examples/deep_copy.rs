//! Ranks the pages of a small web on the device. One clause maps the whole graph, cycles and all.

use offmap::{Buffer, Device, DevicePtr, Region, Result, copy, mappable, use_device};

mappable! {
    struct Page as DevicePage {
        rank: f64,
        incoming: f64,
        links: Buffer<Buffer<Page>>,
    }
}

const DAMPING: f64 = 0.85;

/// Each page shares its rank among the pages that it links to.
fn step(region: &Region, pages: DevicePtr<DevicePage>) {
    for index in 0..pages.len() {
        let DevicePage { rank, links, .. } = region.read(pages)[index];
        for &link in region.read(links).iter() {
            region.write(link)[0].incoming += rank / links.len() as f64;
        }
    }
    for page in region.write(pages).iter_mut() {
        let incoming = std::mem::take(&mut page.incoming);
        page.rank = (1.0 - DAMPING) / pages.len() as f64 + DAMPING * incoming;
    }
}

fn main() -> Result<()> {
    let web: [(&str, &[usize]); 4] =
        [("home", &[1, 2]), ("docs", &[0, 2]), ("download", &[0]), ("blog", &[0, 2])];
    let blank = |_| Page { rank: 0.25, incoming: 0.0, links: Buffer::empty() };
    let mut pages: Buffer<Page> = web.iter().map(blank).collect();
    for (page, (_, links)) in pages.write().iter_mut().zip(web) {
        page.links = links.iter().map(|&to| pages.slice(to..=to)).collect();
    }

    let device = Device::emulated()?;
    device.data(copy(&mut pages).deep(), |pages| {
        print!("{}", device.listing());
        (0..50).try_for_each(|_| device.target(use_device(pages), step))
    })?;

    for (page, (name, _)) in pages.read().iter().zip(web) {
        println!("{name:>8}: {:.3}", page.rank);
    }
    let total: f64 = pages.read().iter().map(|page| page.rank).sum();
    assert!((total - 1.0).abs() < 1e-9 && pages.read()[0].rank > 0.4);
    Ok(())
}
