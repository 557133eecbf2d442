use offmap::*;

use super::Bench;

/// Checks STATIC-1, STATIC-2, DEVICE-1.
#[test]
fn a_global_has_one_copy_on_each_device_from_the_start() -> Result<()> {
    static DECLARED: Global<i32> = Global::new(1);
    let (device, other) = (Bench::new()?, Bench::new()?);
    DECLARED.set(100);
    device.target(present_mut(&mut DECLARED.buffer()), |_, declared| declared[0] += 2)?;
    device.target((), |region, ()| *region.global_mut(&DECLARED) *= 2)?;
    assert_eq!(device.values(&DECLARED.buffer())?, [6]);
    assert!(other.is_present(&DECLARED.buffer()));
    assert_eq!((other.values(&DECLARED.buffer())?, DECLARED.get()), (vec![1], 100));
    Ok(())
}

/// Checks STATIC-3.
#[test]
fn only_updates_and_always_copy_a_global() -> Result<()> {
    static DECLARED: Global<i32> = Global::new(1);
    let (device, mut declared) = (Bench::new()?, DECLARED.buffer());
    DECLARED.set(100);
    device.target(copy(&mut declared), |_, declared| declared[0] *= 2)?;
    device.exit_data(copy_out(&mut declared).finalize())?;
    assert_eq!((DECLARED.get(), device.values(&declared)?), (100, vec![2]));
    device.update(to_device(&declared))?;
    device.target(copy_out(&mut declared).always(), |_, declared| declared[0] *= 2)?;
    assert_eq!(DECLARED.get(), 200);
    Ok(())
}
