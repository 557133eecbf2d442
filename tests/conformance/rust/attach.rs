use offmap::*;

use super::{Bench, attach_p, detach_p, error, point, vector};

/// Checks ATTACH-1.
#[test]
fn a_copied_pointer_holds_a_host_address() -> Result<()> {
    let (device, s, a) = Bench::with_vector()?;
    assert!(device.holds_host_address(&s, &a)?);
    assert_eq!(error(device.follow(&s)), "unattached-pointer");
    Ok(())
}

/// Checks ATTACH-2, ATTACH-3, ATTACH-4, ATTACH-11.
#[test]
fn attaches_and_detaches_are_counted() -> Result<()> {
    let (device, s, a) = Bench::with_vector()?;
    for count in [1, 2] {
        device.enter_data(attach_p(&s))?;
        assert_eq!(device.counter(&s), count);
    }
    assert_eq!((device.both_counts(&s), device.both_counts(&a)), ((0, 1), (0, 1)));
    device.exit_data(detach_p(&s))?;
    assert_eq!((device.counter(&s), device.follow(&s)?), (1, vec![1, 2]));
    point(&s, &a.slice(1..));
    device.exit_data(detach_p(&s))?;
    assert!(device.counter(&s) == 0 && device.holds_host_address(&s, &a.slice(1..))?);
    Ok(())
}

/// Checks ATTACH-5.
#[test]
fn finalize_detaches_at_once() -> Result<()> {
    let (device, s, a) = Bench::with_vector()?;
    device.enter_data((attach_p(&s), attach_p(&s)))?;
    device.exit_data(detach_p(&s).finalize())?;
    assert!(device.counter(&s) == 0 && device.holds_host_address(&s, &a)?);
    Ok(())
}

/// Checks ATTACH-6.
#[test]
fn a_region_detaches_at_its_end() -> Result<()> {
    let (device, s, a) = Bench::with_vector()?;
    assert_eq!(device.data(attach_p(&s), |()| device.follow(&s))?, [1, 2]);
    assert!(device.counter(&s) == 0 && device.holds_host_address(&s, &a)?);
    Ok(())
}

/// Checks ATTACH-7, ATTACH-8, RUST-2.
#[test]
fn attaches_and_detaches_pass_over_what_is_absent() -> Result<()> {
    let (device, a) = (Bench::new()?, Buffer::from([1]));
    let s = vector(&a);
    device.enter_data(attach_p(&s))?;
    device.exit_data(detach_p(&s))?;
    device.enter_data((copy_in(&s), attach_p(&s)))?;
    assert_eq!(device.counter(&s), 0);
    point(&s, &Buffer::empty());
    device.exit_data(detach_p(&s))?;
    assert!(device.holds_host_address(&s, &a)? && device.take_warnings().is_empty());
    Ok(())
}

/// Checks ATTACH-9.
#[test]
fn a_null_pointer_attaches_as_null() -> Result<()> {
    let (device, s, _a) = Bench::with_vector()?;
    point(&s, &Buffer::empty());
    device.enter_data(attach_p(&s))?;
    assert_eq!((device.counter(&s), device.pointer(&s)?), (1, DevicePtr::null()));
    Ok(())
}

/// Checks ATTACH-10.
#[test]
fn the_order_of_clauses_does_not_matter() -> Result<()> {
    let (device, a) = (Bench::new()?, Buffer::from([1]));
    let s = vector(&a);
    device.enter_data((attach_p(&s), copy_in(&a), copy_in(&s)))?;
    assert_eq!(device.follow(&s)?, [1]);
    Ok(())
}

/// Checks ATTACH-13.
#[test]
fn every_pointer_to_a_target_that_left_dangles() -> Result<()> {
    let (device, s, a) = Bench::with_vector()?;
    let later = vector(&a);
    device.enter_data((copy_in(&later), attach_p(&s), attach_p(&later)))?;
    device.exit_data(delete(&a))?;
    for parent in [&s, &later] {
        let pointer = device.attachment(&parent.read()[0].p).unwrap();
        assert!(pointer.count == 1 && matches!(pointer.state, PointerState::Dangling(_)));
        assert_eq!(error(device.follow(parent)), "use-after-free");
    }
    Ok(())
}

/// Checks ATTACH-14.
#[test]
fn a_pointer_that_the_device_changed_stays_until_an_attach() -> Result<()> {
    let ((device, mut s, a), b) = (Bench::with_vector()?, Buffer::from([3]));
    device.enter_data((copy_in(&b), attach_p(&s)))?;
    let aim_at_b = |s: &mut Buffer<super::Vector>| {
        device.target((present_mut(s), use_device(&b)), |_, (s, b)| s[0].p = b)
    };
    aim_at_b(&mut s)?;
    device.enter_data(attach_p(&s))?;
    assert_eq!(device.follow(&s)?, [1, 2]);
    aim_at_b(&mut s)?;
    device.exit_data(delete(&a))?;
    assert_eq!(device.follow(&s)?, [3]);
    Ok(())
}

/// Checks ATTACH-15.
#[test]
fn a_change_on_the_host_needs_an_attach() -> Result<()> {
    let ((device, s, _a), b) = (Bench::with_vector()?, Buffer::from([3]));
    device.enter_data((copy_in(&b), attach_p(&s)))?;
    point(&s, &b);
    assert_eq!(device.follow(&s)?, [1, 2]);
    assert_eq!(device.take_warnings(), ["pointer-changed"]);
    Ok(())
}
