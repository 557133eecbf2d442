//! Device addresses in Rust.

use offmap::*;

use crate::{assert_empty, code, device};

// Checks DEVPTR-1.
#[test]
fn a_region_takes_the_address_that_host_data_gives() -> Result<()> {
    let (device, mut x) = (device(), vec![1, 2, 3]);
    device.data(copy(&mut x), |x| {
        let (start, tail) = (x.as_ptr().addr(), device.device_address(&x[1..])?);
        device.host_data(use_device(x), |x| {
            assert_eq!(Some(x.slice(1..)), tail);
            assert_eq!(device.host_address(x).map(HostAddr::get), Some(start));
            device.target(device_ptr_mut(&mut x.slice(1..)), |_, tail| tail.fill(0))
        })
    })?;
    assert_eq!(x, [1, 0, 0]);
    assert_empty(&device);
    Ok(())
}

// Checks DEVPTR-2.
#[test]
fn a_device_address_is_not_mapped_again() -> Result<()> {
    let (device, x) = (device(), Buffer::new(1));
    device.enter_data(copy_in(&x))?;
    let errors = device.host_data(use_device(&x), |mut x| {
        Ok([
            device.target(present(&x), |_, _| ()),
            device.data(copy(&mut x), |_| Ok(())),
            device.enter_data(copy_in(&x)),
            device.update(to_device(&x)),
        ])
    })?;
    for error in errors.map(Result::unwrap_err) {
        let finding = error.finding();
        assert!(finding.starts_with("error[device-address-mapped]"), "{finding}");
        assert!(finding.contains("device.host_data(use_device(&x)"), "{finding}");
        assert!(finding.contains("`device_ptr`"), "{finding}");
    }
    Ok(())
}

#[test]
fn only_present_data_has_a_device_address() -> Result<()> {
    let (device, x) = (device(), vec![1]);
    assert_eq!(device.device_address(&x)?, None);
    assert_eq!(code(device.host_data(use_device(&x), |_| Ok(()))), "not-present");
    Ok(())
}

#[test]
fn a_pointer_that_outlives_its_data_or_leaves_its_device_is_refused() -> Result<()> {
    let (first, x) = (device(), vec![1]);
    let pointer = first.data(copy_in(&x), |x| Ok(first.device_address(x)?.unwrap()))?;
    assert_eq!(code(first.target(device_ptr(&pointer), |_, _| ())), "use-after-free");
    assert_eq!(code(first.target((), |region, ()| region.read(pointer)[0])), "use-after-free");
    assert!(device().target(device_ptr(&pointer), |_, _| ()).is_err());
    Ok(())
}
