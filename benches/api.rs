//! The cost of the Rust API's constructs on the emulated device: `cargo bench --bench api`.

#![allow(missing_docs, reason = "criterion's macro defines a public function")]

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use offmap::persistent::input;
use offmap::{Buffer, Device, copy_in, copy_out, delete, present, to_device};

fn rows(count: usize) -> Buffer<Buffer<f64>> {
    (0..count).map(|_| Buffer::from([1.0; 16])).collect()
}

fn device() -> Device {
    Device::emulated().expect("the device opens")
}

fn constructs(criterion: &mut Criterion) {
    let (device, x) = (device(), Buffer::from([1.0; 16]));
    let mut group = criterion.benchmark_group("construct");
    group.bench_function("map and unmap", |bencher| {
        bencher.iter(|| device.data(copy_in(&x), |_| Ok(())).unwrap());
    });
    device.enter_data(copy_in(&x)).unwrap();
    group
        .bench_function("update", |bencher| bencher.iter(|| device.update(to_device(&x)).unwrap()));
    group.bench_function("target", |bencher| {
        bencher.iter(|| device.target(present(&x), |_, x| x[0]).unwrap());
    });
    group.bench_function("queued target and wait", |bencher| {
        let queue = device.queue(1);
        bencher.iter(|| queue.target(present(&x), |_, _| ()).and_then(|()| queue.wait()).unwrap());
    });
    group.bench_function("offload", |bencher| {
        let reused = || input(&x).length(0).alloc_if(false).free_if(false);
        bencher.iter(|| device.offload(reused(), |region, x| region.read(x)[0]).unwrap());
    });
}

/// An entry and an exit of present data, among more and more blocks.
fn hits(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("hit");
    for count in [1000, 1_000_000] {
        let (device, rows) = (device(), rows(count).to_vec());
        device.enter_data(rows.iter().map(copy_in).collect::<Vec<_>>()).unwrap();
        let mut scattered = (0..).map(|step: usize| &rows[step * 7919 % count]);
        group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
            bencher.iter(|| {
                let row = scattered.next().unwrap();
                device
                    .enter_data(copy_in(row))
                    .and_then(|()| device.exit_data(delete(row)))
                    .unwrap();
            });
        });
    }
}

fn deep_copy(criterion: &mut Criterion) {
    const ROWS: usize = 100_000;
    let (device, mut rows) = (device(), rows(ROWS));
    let mut group = criterion.benchmark_group("deep copy");
    group.throughput(Throughput::Elements(ROWS as u64)).sample_size(10);
    group.bench_function("there and back", |bencher| {
        bencher.iter(|| {
            device.enter_data(copy_in(&rows).deep()).unwrap();
            device.exit_data(copy_out(&mut rows).deep()).unwrap();
        });
    });
    device.enter_data(copy_in(&rows).deep()).unwrap();
    group.bench_function("follow each row", |bencher| {
        bencher.iter(|| {
            let sum = device.target(present(&rows), |region, rows| {
                rows.iter().map(|&row| region.read(row)[0]).sum::<f64>()
            });
            sum.unwrap()
        });
    });
}

/// A large update, beside the plain copy that bounds it.
fn bulk(criterion: &mut Criterion) {
    const BYTES: usize = 64 << 20;
    let (device, x, mut copy) = (device(), Buffer::from(vec![1_u8; BYTES]), vec![2; BYTES]);
    device.enter_data(copy_in(&x)).unwrap();
    let mut group = criterion.benchmark_group("bulk");
    group.throughput(Throughput::Bytes(BYTES as u64)).sample_size(20);
    group
        .bench_function("update", |bencher| bencher.iter(|| device.update(to_device(&x)).unwrap()));
    group.bench_function("memcpy", |bencher| {
        bencher.iter(|| black_box(&mut copy).copy_from_slice(&x.read()));
    });
}

criterion_group!(benches, constructs, hits, deep_copy, bulk);
criterion_main!(benches);
