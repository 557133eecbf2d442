//! A device address is used, and not mapped again.

use offmap::{Device, DevicePtr, Result, copy, device_ptr_mut, present_mut, use_device};

/// A library routine, which works on memory that is on the device already.
fn scale(device: &Device, mut x: DevicePtr<f32>, factor: f32) -> Result<()> {
    device.target(device_ptr_mut(&mut x), |_, x| x.iter_mut().for_each(|x| *x *= factor))
}

fn main() -> Result<()> {
    let device = Device::emulated()?;
    let mut x = vec![1.0, 2.0];
    device.data(copy(&mut x), |x| {
        device.host_data(use_device(x), |mut x| {
            let mistake = device.target(present_mut(&mut x), |_, x| x.fill(0.0));
            println!("{}", mistake.expect_err("`present` takes host data").finding());
            scale(&device, x, 10.0)
        })
    })?;
    assert_eq!(x, [10.0, 20.0]);
    Ok(())
}
