use std::sync::mpsc::{Sender, channel};

use offmap::*;

use super::{Bench, error};

/// Queues a region that only says that it ran.
fn announce(queue: Queue<'_>, ran: &Sender<char>, name: char) -> Result<()> {
    let ran = ran.clone();
    queue.target((), move |_, ()| ran.send(name).unwrap())
}

/// Checks QUEUE-1, QUEUE-2, RUST-4.
#[test]
fn the_table_changes_at_once_and_the_work_later() -> Result<()> {
    let (device, mut a) = (Bench::new()?, Buffer::from([1]));
    let queue = device.queue(1);
    queue.enter_data(copy_in(&a))?;
    assert_eq!(device.both_counts(&a), (0, 1));
    assert_eq!((error(a.try_read()), error(a.try_write())), ("none", "missing-wait"));
    queue.target(present_mut(&mut a), |_, a| a[0] += 2)?;
    queue.target(present_mut(&mut a), |_, a| a[0] *= 10)?;
    queue.exit_data(copy_out(&mut a))?;
    assert_eq!((device.is_present(&a), error(a.try_read())), (false, "missing-wait"));
    queue.wait()?;
    assert_eq!(a.to_vec(), [30]);
    Ok(())
}

/// Checks QUEUE-3, QUEUE-4, QUEUE-8, RUST-6.
#[test]
fn work_runs_only_when_something_needs_it() -> Result<()> {
    let (device, (ran, order)) = (Bench::new()?, channel());
    announce(device.queue(1), &ran, 'a')?;
    device.queue(2).wait_for(1)?;
    for (queue, name) in [(1, 'b'), (2, 'c'), (3, 'd')] {
        announce(device.queue(queue), &ran, name)?;
    }
    let so_far = || String::from_iter(order.try_iter());
    assert_eq!(so_far(), "");
    device.queue(2).wait()?;
    assert_eq!(so_far(), "ac");
    assert_eq!((device.queue(3).test()?, so_far().as_str()), (true, "d"));
    drop(device);
    assert_eq!(so_far(), "b");
    Ok(())
}

/// Checks QUEUE-7.
#[test]
fn a_synchronous_construct_finishes_the_work_in_its_way() -> Result<()> {
    let (device, mut a) = (Bench::new()?, Buffer::from([1]));
    device.enter_data(copy_in(&a))?;
    device.queue(1).target(present(&a), |_, _| ())?;
    assert_eq!((device.values(&a)?, device.take_warnings()), (vec![1], vec![]));
    device.queue(1).target(present_mut(&mut a), |_, a| a[0] += 1)?;
    assert_eq!((device.values(&a)?, device.take_warnings()), (vec![2], vec!["missing-wait"]));
    Ok(())
}

/// Checks QUEUE-9.
#[test]
fn a_queued_fault_surfaces_at_the_wait() -> Result<()> {
    let (device, s, _a) = Bench::with_vector()?;
    device.queue(1).target(present(&s), |region, s| _ = region.read(s[0].p))?;
    assert_eq!(error(device.wait()), "unattached-pointer");
    device.wait()
}

/// Checks QUEUE-9, DATA-12.
#[test]
fn a_construct_that_meets_a_queued_fault_is_not_left_half_done() -> Result<()> {
    let (device, s, _a) = Bench::with_vector()?;
    let (mut b, in_use) = (Buffer::from([1]), device.memory_in_use());
    device.enter_data(copy_in(&b))?;
    let fault = |b: &Buffer<i32>| {
        device.queue(1).target((present(&s), present(b)), |region, (s, _)| _ = region.read(s[0].p))
    };
    fault(&b)?;
    device.data(copy_in(&b).always(), |_| Ok(()))?;
    assert_eq!((device.both_counts(&b), error(device.wait())), ((0, 1), "unattached-pointer"));
    fault(&b)?;
    b.write()[0] = 2;
    device.exit_data(copy_out(&mut b))?;
    assert_eq!((b.to_vec(), device.memory_in_use()), (vec![1], in_use));
    assert_eq!(error(device.queue(1).wait()), "unattached-pointer");
    assert_eq!(device.take_warnings(), ["missing-wait"]);
    Ok(())
}

/// Checks QUEUE-13.
#[test]
fn a_copy_out_must_wait_for_another_queue() -> Result<()> {
    let (device, mut a) = (Bench::new()?, Buffer::from([1]));
    device.enter_data(copy_in(&a))?;
    device.queue(1).target(present_mut(&mut a), |_, a| a[0] += 1)?;
    device.queue(2).exit_data(copy_out(&mut a))?;
    device.wait()?;
    assert_eq!(device.take_warnings(), ["missing-wait"]);
    Ok(())
}
