//! Buffers and static pointers persist between offloads. Local pointers do not.

use offmap::persistent::{input, nocopy, output};
use offmap::{Buffer, Device, DevicePtr, Global, Result, mappable};

mappable! {
    #[derive(Clone, Copy, Default)]
    struct Solver { values: DevicePtr<f64> }
}

static SOLVER: Global<Buffer<Solver>> = Global::new(Buffer::empty());

fn start(device: &Device, values: &Buffer<f64>) -> Result<()> {
    SOLVER.set(Buffer::new(Solver::default()));
    let items = (nocopy(&SOLVER).alloc_if(true), input(values).free_if(false));
    device.offload(items, |region, (solver, values)| region.write(solver)[0].values = values)
}

fn step(device: &Device) -> Result<()> {
    device.offload(nocopy(&SOLVER), |region, solver| {
        let values = region.read(solver)[0].values;
        region.write(values).iter_mut().for_each(|value| *value *= 2.0);
    })
}

fn finish(device: &Device, values: &Buffer<f64>) -> Result<()> {
    device.offload_transfer((output(values).alloc_if(false), nocopy(&SOLVER).free_if(true)))
}

fn main() -> Result<()> {
    let device = Device::emulated()?;
    let values = Buffer::from([1.0, 2.0]);
    start(&device, &values)?;
    step(&device)?;

    let local = SOLVER.get();
    let mistake = device.offload(nocopy(&local), |region, solver| region.read(solver)[0].values);
    println!("{}", mistake.expect_err("a local pointer is unset").finding());

    finish(&device, &values)?;
    assert_eq!(*values.read(), [2.0, 4.0]);
    Ok(())
}
