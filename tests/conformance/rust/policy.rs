//! GCC PR95590 and its neighbours.

use offmap::*;

use super::{Bench, attach_p, error, point, vector};

/// What the program saw at each step.
#[derive(Debug, PartialEq)]
struct Steps {
    /// In the outer region, in the inner, after the inner, and after both.
    counters: [u32; 4],
    /// The errors of the inner region, and of a later region that follows the pointer.
    errors: [&'static str; 2],
    a: i32,
    b: i32,
}

fn retarget_inside_a_region(policy: PointerUpdate) -> Result<Steps> {
    let (device, a, b) = (Bench::new()?, Buffer::from([0]), Buffer::from([0]));
    let s = vector(&a);
    let (mut counters, mut errors) = ([0; 4], [""; 2]);
    device.set_pointer_update(policy);
    device.enter_data(copy_in(&s))?;
    device.data((copy(&mut a.clone()), attach_p(&s)), |_| {
        counters[0] = device.counter(&s);
        point(&s, &b);
        let inner = device.data((copy(&mut b.clone()), attach_p(&s)), |_| {
            counters[1] = device.counter(&s);
            device
                .target((present(&s), attach_p(&s)), |region, (s, ())| region.write(s[0].p)[0] = 7)
        });
        if let Err(ErrorKind::PointerRetargeted { pointer, target, .. }) =
            inner.as_ref().map_err(Error::kind)
        {
            assert_eq!((pointer.host_value, *target), (a.range().start(), b.range().start()));
        }
        counters[2] = device.counter(&s);
        errors = [error(inner), error(device.follow(&s))];
        Ok(())
    })?;
    counters[3] = device.counter(&s);
    let present = Vec::from_iter(device.listing().blocks.iter().map(|block| block.host));
    assert_eq!(present, [s.range()]);
    Ok(Steps { counters, errors, a: a.to_vec()[0], b: b.to_vec()[0] })
}

/// Checks POLICY-1, POLICY-5, POLICY-6.
#[test]
fn reset_sets_the_counter_to_one() -> Result<()> {
    let steps =
        Steps { counters: [1, 1, 0, 0], errors: ["none", "unattached-pointer"], a: 0, b: 7 };
    assert_eq!(retarget_inside_a_region(PointerUpdate::Reset)?, steps);
    Ok(())
}

/// Checks POLICY-2, POLICY-6.
#[test]
fn increment_keeps_regions_balanced() -> Result<()> {
    let steps = Steps { counters: [1, 2, 1, 0], errors: ["none", "use-after-free"], a: 0, b: 7 };
    assert_eq!(retarget_inside_a_region(PointerUpdate::Increment)?, steps);
    Ok(())
}

/// Checks POLICY-3.
#[test]
fn error_names_both_targets_and_changes_nothing() -> Result<()> {
    let steps =
        Steps { counters: [1, 0, 1, 0], errors: ["pointer-retargeted", "none"], a: 0, b: 0 };
    assert_eq!(retarget_inside_a_region(PointerUpdate::Error)?, steps);
    Ok(())
}

/// Checks POLICY-4.
#[test]
fn ignore_writes_to_the_old_target() -> Result<()> {
    let steps = Steps { counters: [1, 2, 1, 0], errors: ["none", "none"], a: 7, b: 0 };
    assert_eq!(retarget_inside_a_region(PointerUpdate::Ignore)?, steps);
    Ok(())
}

/// Checks POLICY-3, ATTACH-7.
#[test]
fn error_passes_over_an_absent_target() -> Result<()> {
    let (device, s, _) = Bench::with_vector()?;
    device.set_pointer_update(PointerUpdate::Error);
    device.enter_data(attach_p(&s))?;
    point(&s, &Buffer::from([0]));
    device.enter_data(attach_p(&s))?;
    assert_eq!((device.counter(&s), device.follow(&s)?), (1, vec![1, 2]));
    Ok(())
}

/// Checks POLICY-4, RUST-1, RUST-8.
#[test]
fn a_pointer_that_stays_keeps_its_length() -> Result<()> {
    let ((device, s, _), longer) = (Bench::with_vector()?, Buffer::from([0; 5]));
    device.set_pointer_update(PointerUpdate::Ignore);
    device.enter_data(attach_p(&s))?;
    point(&s, &longer);
    device.enter_data((copy_in(&longer), attach_p(&s)))?;
    device.update(to_device(&s))?;
    assert_eq!(device.pointer(&s)?.len(), 2);
    assert_eq!(device.take_warnings(), ["pointer-changed"]);
    Ok(())
}

/// Checks POLICY-7.
#[test]
fn a_target_that_was_mapped_again_is_a_change() -> Result<()> {
    for (policy, outcome) in [
        (PointerUpdate::Reset, ("none", 1, "none")),
        (PointerUpdate::Increment, ("none", 2, "none")),
        (PointerUpdate::Error, ("pointer-retargeted", 1, "use-after-free")),
        (PointerUpdate::Ignore, ("none", 2, "use-after-free")),
    ] {
        let (device, s, a) = Bench::with_vector()?;
        device.set_pointer_update(policy);
        device.enter_data(attach_p(&s))?;
        device.exit_data(delete(&a))?;
        let attached = device.enter_data((copy_in(&a), attach_p(&s)));
        assert_eq!((error(attached), device.counter(&s), error(device.follow(&s))), outcome);
    }
    Ok(())
}
