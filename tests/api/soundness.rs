//! Safe code that tries to reach dead or aliased memory.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use offmap::*;

use crate::{assert_empty, code, device};

#[test]
fn memory_lives_for_as_long_as_a_mapping_or_a_queue_needs_it() -> Result<()> {
    static DROPPED: AtomicUsize = AtomicUsize::new(0);
    mappable! {
        struct Noisy as DeviceNoisy { value: u8 }
    }
    impl Drop for Noisy {
        fn drop(&mut self) {
            DROPPED.fetch_add(self.value.into(), Relaxed);
        }
    }

    let device = device();
    device.enter_data(copy_in(&Buffer::new(Noisy { value: 1 })))?;
    device.queue(1).target(copy(&mut Buffer::new(Noisy { value: 0 })), |_, it| it[0].value = 10)?;
    let unmapped = Buffer::new(Noisy { value: 100 });
    device.enter_data(copy_in(&unmapped))?;
    device.exit_data(delete(&unmapped))?;
    drop(unmapped);
    assert_eq!(DROPPED.load(Relaxed), 100);
    device.wait()?;
    assert_eq!(DROPPED.load(Relaxed), 110);
    drop(device);
    assert_eq!(DROPPED.load(Relaxed), 111);
    Ok(())
}

#[test]
fn a_forgotten_device_keeps_its_claims() -> Result<()> {
    let (device, mut x) = (device(), Buffer::new(1));
    device.queue(1).target(copy(&mut x), |_, _| ())?;
    std::mem::forget(device);
    assert_eq!(code(x.try_read()), "missing-wait");
    Ok(())
}

#[test]
fn nothing_is_copied_under_a_borrow() -> Result<()> {
    let (device, mut x) = (device(), Buffer::from([1, 2]));
    let other = x.clone();
    device.enter_data(copy_in(&x))?;
    let reading = other.read();
    assert_eq!(code(device.update(to_host(&mut x))), "invalid-argument");
    assert_eq!(code(other.try_write()), "invalid-argument");
    device.update(to_device(&x))?;
    drop(reading);

    let _writing = other.write();
    assert_eq!(code(device.update(to_device(&x))), "invalid-argument");
    assert_eq!(device.target(present(&x), |_, x| x[1])?, 2);
    Ok(())
}

#[test]
fn a_data_region_ends_even_if_a_borrow_outlasts_it() {
    let (device, mut x) = (device(), Buffer::new(1));
    let other = x.clone();
    let outcome = device.data(copy(&mut x), |x| {
        device.target(present_mut(x), |_, x| x[0] = 2)?;
        Ok(other.read())
    });
    assert_eq!(code(outcome), "invalid-argument");
    assert_eq!(*x.read(), [1]);
    assert_empty(&device);
}

#[test]
fn a_data_region_copies_back_to_the_buffers_that_it_began_with() -> Result<()> {
    let (device, mut x) = (device(), Buffer::new(1));
    let first = x.clone();
    device.data(copy(&mut x), |x| {
        device.target(present_mut(x), |_, x| x[0] = 2)?;
        *x = Buffer::new(3);
        Ok(())
    })?;
    assert_eq!((first.read()[0], x.read()[0]), (2, 3));
    Ok(())
}

#[test]
fn a_mutable_view_overlaps_no_other() -> Result<()> {
    let (device, x) = (device(), Buffer::from([1, 2, 3]));
    let overlapping = device.target((copy_in(&x), copy(&mut x.slice(2..))), |_, _| ());
    assert_eq!(code(overlapping), "invalid-argument");

    let followed = device.data(copy_in(&x), |x| {
        device.target((present(x), use_device(x)), |region, (_, x)| drop(region.write(x)))
    });
    assert_eq!(code(followed), "invalid-argument");

    device.target((copy_in(&x.slice(..2)), copy(&mut x.slice(2..))), |_, (a, b)| b[0] = a[0])?;
    assert_eq!(*x.read(), [1, 2, 1]);
    assert_empty(&device);
    Ok(())
}

#[test]
fn a_panic_unmaps_and_copies_nothing() -> Result<()> {
    let (device, mut x) = (device(), vec![1]);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        device.data(copy(&mut x), |x| {
            device.target(copy(x).always(), |_, x| {
                x[0] = 2;
                resume_unwind(Box::new("boom"))
            })
        })
    }));
    let outcome: std::thread::Result<Result<()>> = outcome;
    assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"boom"));
    assert_empty(&device);
    assert_eq!(device.target(copy_in(&x), |_, x| x[0])?, 1);
    Ok(())
}

#[test]
fn a_region_cannot_start_a_construct_but_may_ask() -> Result<()> {
    let (first, second, x) = (device(), device(), vec![1]);
    first.target(copy_in(&x), |_, _| {
        assert_eq!(code(first.update(to_device(&x))), "unsupported");
        assert_eq!(code(second.target((), |_, ()| ())), "unsupported");
        assert!(first.is_present(&x));
    })
}

#[test]
fn a_fault_on_one_of_a_regions_threads_stops_it() {
    let rows = Buffer::new(Buffer::new(1));
    let outcome = device().target(copy_in(&rows), |region, rows| {
        std::thread::scope(|scope| scope.spawn(|| region.read(rows[0])[0]).join().is_ok())
    });
    assert_eq!(code(outcome), "unattached-pointer");
}

#[test]
fn threads_share_a_device_and_its_data() -> Result<()> {
    let (device, mut total) = (device(), Buffer::new(0));
    device.enter_data(copy_in(&total))?;
    std::thread::scope(|scope| {
        for _ in 0..4 {
            let (device, mut total) = (&device, total.clone());
            scope.spawn(move || {
                for step in 0..200 {
                    let clauses = (present_mut(&mut total), copy_in(&step));
                    device.target(clauses, |_, (total, step)| total[0] += step).unwrap();
                }
            });
        }
    });
    device.exit_data(copy_out(&mut total))?;
    assert_eq!(total.read()[0], 4 * (0..200).sum::<i32>());
    assert_empty(&device);
    Ok(())
}

#[test]
fn an_attach_names_a_pointer_inside_its_parent() {
    static ELSEWHERE: Buffer<u8> = Buffer::empty();
    let parent = Buffer::new(Buffer::new(1_u8));
    assert_eq!(code(device().enter_data(attach(&parent, |_| &ELSEWHERE))), "invalid-argument");
}

#[test]
fn data_of_no_bytes_and_of_wide_alignment_is_viewed_in_place() -> Result<()> {
    mappable! {
        #[derive(Clone, Copy)]
        #[repr(align(8192))]
        struct Pages { bytes: [u8; 8192] }
    }
    let (none, units, wide) = (Vec::<f64>::new(), vec![[0_u8; 0]; 3], Pages { bytes: [7; 8192] });
    // Each device's memory lies somewhere else on the host.
    for device in &[(); 16].map(|()| device()) {
        let clauses = (copy_in(&none), copy_in(&units), copy_in(&wide));
        let seen = device.target(clauses, |_, (none, units, wide)| {
            (none.len(), units.len(), wide.bytes[8191])
        })?;
        assert_eq!(seen, (0, 3, 7));
    }
    Ok(())
}
