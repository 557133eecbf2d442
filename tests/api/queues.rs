//! What a queue keeps, and how its failures arrive.

use offmap::*;

use crate::{assert_empty, code, device, warnings};

#[test]
fn a_queue_keeps_only_the_elements_that_it_copies() -> Result<()> {
    let (device, x) = (device(), Buffer::from([1, 2, 3]));
    device.enter_data(copy_in(&x))?;
    device.queue(1).update(to_host(&mut x.slice(..1)))?;
    device.queue(2).update(to_device(&x.slice(1..2)))?;

    assert_eq!(code(x.slice(..1).try_read()), "missing-wait");
    assert_eq!(code(x.slice(1..2).try_write()), "missing-wait");
    assert_eq!(*x.slice(1..).try_read()?, [2, 3]);
    x.slice(2..).try_write()?[0] = 4;

    device.queue(1).wait()?;
    assert_eq!(*x.try_read()?, [1, 2, 4]);
    assert!(device.queue(2).test()?);
    x.try_write().map(drop)
}

#[test]
fn waiting_for_a_queue_releases_the_queues_that_it_waited_for() -> Result<()> {
    let (device, mut x) = (device(), Buffer::new(1));
    device.queue(1).target(copy(&mut x), |_, x| x[0] += 1)?;
    device.queue(2).wait_for(1)?;
    let mut later = Buffer::new(1);
    device.queue(1).target(copy(&mut later), |_, _| ())?;

    device.queue(2).wait()?;
    assert_eq!(*x.try_read()?, [2]);
    assert_eq!(code(later.try_read()), "missing-wait");
    Ok(())
}

#[test]
fn a_queued_region_follows_pointers_whose_blocks_have_left_the_table() -> Result<()> {
    let (device, mut rows) = (device(), Buffer::new(Buffer::from([1, 2])));
    device
        .queue(1)
        .target(copy(&mut rows).deep(), |region, rows| region.write(rows[0]).reverse())?;
    assert!(!device.is_present(&rows));
    device.wait()?;
    assert_eq!(*rows.read()[0].read(), [2, 1]);
    assert_empty(&device);
    Ok(())
}

#[test]
fn a_construct_that_is_refused_keeps_nothing() {
    let (device, mut x) = (device(), Buffer::new(1));
    assert_eq!(code(device.queue(1).update(to_host(&mut x))), "not-present");
    assert_eq!(*x.write(), [1]);
}

#[test]
fn a_failed_region_fails_the_wait_and_later_work_is_done() -> Result<()> {
    let (device, mut x, mut y) = (device(), Buffer::new(1), Buffer::new(1));
    device.queue(1).target(copy(&mut x), |_, x| {
        x[0] = 0;
        std::panic::resume_unwind(Box::new(()))
    })?;
    device.queue(1).target(copy(&mut y), |_, y| y[0] = 2)?;
    assert_eq!(code(device.wait()), "device-crash");
    assert_eq!((x.read()[0], y.read()[0]), (1, 2));
    assert_empty(&device);
    Ok(())
}

#[test]
fn a_synchronous_construct_runs_the_work_that_it_meets_and_warns() -> Result<()> {
    let (device, mut x) = (device(), Buffer::new(1));
    let warnings = warnings(&device);
    device.enter_data(copy_in(&x))?;
    device.queue(1).target(present_mut(&mut x), |_, x| x[0] = 2)?;
    device.update(to_host(&mut x))?;
    assert_eq!((x.read()[0], warnings.lock().unwrap().clone()), (2, vec!["missing-wait"]));
    Ok(())
}

#[test]
fn another_device_cannot_copy_what_a_queue_keeps() -> Result<()> {
    let (first, second, mut x) = (device(), device(), Buffer::new(1));
    first.queue(1).target(copy(&mut x), |_, x| x[0] = 2)?;
    assert_eq!(code(second.enter_data(copy_in(&x))), "missing-wait");
    drop(first);
    assert_eq!(second.target(copy_in(&x), |_, x| x[0])?, 2);
    Ok(())
}
