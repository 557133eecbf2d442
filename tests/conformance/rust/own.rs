//! The rules that only the Rust API has.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use offmap::*;

use super::{Bench, attach_p, error, point, vector};

/// Checks RUST-1.
#[test]
fn copies_keep_pointers() -> Result<()> {
    let ((device, mut s, a), b) = (Bench::with_vector()?, Buffer::from([3]));
    device.enter_data(attach_p(&s))?;
    s.write()[0].tag = 1;
    device.update(to_device(&s))?;
    assert_eq!(device.follow(&s)?, a.to_vec());
    device.exit_data(super::detach_p(&s))?;
    s.write()[0] = super::Vector { tag: 2, p: b.clone() };
    device.update(to_host(&mut s))?;
    assert_eq!((s.read()[0].tag, s.read()[0].p.range()), (1, b.range()));
    Ok(())
}

/// Checks RUST-3.
#[test]
fn a_mapping_keeps_its_buffer_alive() -> Result<()> {
    let device = Bench::new()?;
    for _ in 0..3 {
        device.enter_data(copy_in(&Buffer::from([1])))?;
    }
    assert_eq!(device.listing().blocks.len(), 3, "an address was used again");
    Ok(())
}

/// Checks RUST-5.
#[test]
fn a_region_that_fails_copies_nothing_back() -> Result<()> {
    let ((device, s, _a), mut x) = (Bench::with_vector()?, 1);
    let stopped = device.target((copy(&mut x), present(&s)), |region, (x, s)| {
        *x = 2;
        region.read(s[0].p)[0]
    });
    assert!(stopped.is_err());
    let panics = || device.target(copy_out(&mut x), |_, _| resume_unwind(Box::new(())));
    assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
    assert!(device.data(copy_out(&mut x), |_| device.follow(&s)).is_err());
    assert_eq!((x, device.is_present(&x), device.both_counts(&s)), (1, false, (0, 1)));
    Ok(())
}

/// Checks RUST-7.
#[test]
fn always_copies_whatever_the_counts() -> Result<()> {
    let (device, mut a) = (Bench::new()?, Buffer::from([1]));
    device.enter_data(copy_in(&a))?;
    a.write()[0] = 2;
    device.target(copy(&mut a).always(), |_, a| a[0] *= 10)?;
    assert_eq!(a.to_vec(), [20]);
    Ok(())
}

/// Checks RUST-8.
#[test]
fn an_attach_sends_the_length() -> Result<()> {
    let ((device, s, _a), b) = (Bench::with_vector()?, Buffer::from([1, 2, 3]));
    point(&s, &b);
    device.enter_data((copy_in(&b.slice(..2)), attach_p(&s)))?;
    assert_eq!((device.pointer(&s)?.len(), error(device.follow(&s))), (3, "out-of-bounds"));
    Ok(())
}

/// Checks RUST-9.
#[test]
fn a_deep_exit_releases_what_the_entry_mapped() -> Result<()> {
    let (device, a) = (Bench::new()?, Buffer::from([1]));
    let s = vector(&a);
    let twice = Buffer::from([s.clone(), s.clone()]);
    device.enter_data(copy_in(&twice).deep())?;
    assert_eq!((device.both_counts(&a), device.counter(&s)), ((0, 1), 1));
    point(&s, &Buffer::from([2]));
    device.exit_data(delete(&twice).deep())?;
    assert_eq!(device.listing().blocks, []);
    Ok(())
}
