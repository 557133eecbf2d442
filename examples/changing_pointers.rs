//! A deep update follows pointers that the host has changed while they were attached.

use offmap::{Buffer, Device, Result, copy_in, copy_out, mappable, present, to_device};

mappable! {
    struct Grid as DeviceGrid {
        now: Buffer<f64>,
        next: Buffer<f64>,
    }
}

fn step(device: &Device, grid: &Buffer<Grid>) -> Result<()> {
    device.target(present(grid).deep(), |region, grid| {
        let (now, mut next) = (region.read(grid[0].now), region.write(grid[0].next));
        next.iter_mut().zip(now.iter()).for_each(|(next, now)| *next = now + 1.0);
    })
}

fn main() -> Result<()> {
    let device = Device::emulated()?;
    let cells = |count| Buffer::from(vec![0.0; count]);
    let mut grid = Buffer::new(Grid { now: cells(2), next: cells(2) });
    device.enter_data(copy_in(&grid).deep())?;

    // The grid grows. The update maps the new arrays, and releases the old.
    grid.write()[0] = Grid { now: cells(4), next: cells(4) };
    device.update(to_device(&grid).deep())?;

    // The arrays are swapped. Each deep region attaches them as they are now, and copies nothing.
    for _ in 0..3 {
        step(&device, &grid)?;
        let Grid { now, next } = &mut grid.write()[0];
        std::mem::swap(now, next);
    }

    device.exit_data(copy_out(&mut grid).deep())?;
    println!("{:?}", grid.read()[0].now.read());
    assert_eq!(*grid.read()[0].now.read(), [3.0; 4]);
    assert_eq!(device.memory_in_use(), 0);
    Ok(())
}
