use offmap::*;

use super::{Bench, POISON, error};

/// Checks DATA-1.
#[test]
fn each_side_has_its_own_copy() -> Result<()> {
    let (device, mut a) = (Bench::new()?, Buffer::from([1, 2]));
    device.enter_data(copy_in(&a))?;
    a.write()[0] = 10;
    device.target(present_mut(&mut a), |_, a| a[1] = 20)?;
    assert_eq!((a.to_vec(), device.values(&a)?), (vec![10, 2], vec![1, 20]));
    Ok(())
}

/// Checks DATA-2.
#[test]
fn only_copy_in_and_copy_fill_a_new_block() -> Result<()> {
    let (a, mut b, mut c, mut d) = (1, 2, 3, 4);
    let clauses = (copy_in(&a), copy(&mut b), create(&mut c), copy_out(&mut d));
    let seen = Bench::new()?.target(clauses, |_, (a, b, c, d)| [*a, *b, *c, *d])?;
    assert_eq!((seen, c, d), ([1, 2, POISON, POISON], 3, POISON));
    Ok(())
}

/// Checks DATA-3, DATA-4, DATA-5.
#[test]
fn data_moves_only_with_its_block() -> Result<()> {
    let (device, mut a) = (Bench::new()?, Buffer::from([1]));
    device.enter_data(copy_in(&a))?;
    a.write()[0] = 2;
    device.enter_data(copy_in(&a))?;
    device.data(copy(&mut a), |a| {
        device.target(copy(a), |_, a| a[0] += 10)?;
        assert_eq!(device.both_counts(a), (1, 2));
        device.exit_data(copy_out(a))?;
        device.exit_data(copy_out(a))?;
        assert_eq!((device.both_counts(a), a.to_vec()), ((1, 0), vec![2]));
        Ok(())
    })?;
    assert_eq!((device.is_present(&a), a.to_vec()), (false, vec![11]));
    Ok(())
}

/// Checks DATA-6, DATA-7.
#[test]
fn exits_leave_the_structured_count_alone() -> Result<()> {
    let (device, mut a) = (Bench::new()?, Buffer::from([1]));
    device.exit_data(copy_out(&mut a))?;
    device.data(create(&mut a), |a| {
        device.exit_data(copy_out(a))?;
        device.enter_data((copy_in(a), copy_in(a)))?;
        assert_eq!(device.both_counts(a), (1, 2));
        device.exit_data(copy_out(a).finalize())?;
        assert_eq!((device.both_counts(a), a.to_vec()), ((1, 0), vec![1]));
        Ok(())
    })
}

/// Checks DATA-8.
#[test]
fn a_region_releases_what_it_entered_with() -> Result<()> {
    let (device, a, b) = (Bench::new()?, Buffer::from([1]), Buffer::from([2]));
    device.enter_data(copy_in(&b))?;
    device.data(copy(&mut a.clone()), |p| {
        *p = b.clone();
        a.write()[0] = 10;
        Ok(())
    })?;
    assert_eq!((device.is_present(&a), a.to_vec()), (false, vec![1]));
    assert_eq!(device.both_counts(&b), (0, 1));
    Ok(())
}

/// Checks DATA-9, DATA-10.
#[test]
fn present_and_if_present_count_what_is_there() -> Result<()> {
    let (device, a, b) = (Bench::new()?, Buffer::from([1]), Buffer::from([2]));
    device.enter_data(copy_in(&a))?;
    device.data((present(&a), copy_in(&a).if_present(), copy_in(&b).if_present()), |_| {
        assert_eq!((device.both_counts(&a), device.is_present(&b)), ((2, 1), false));
        Ok(())
    })?;
    assert_eq!(error(device.values(&b)), "not-present");
    Ok(())
}

/// Checks DATA-11.
#[test]
fn an_update_copies_its_section() -> Result<()> {
    let (device, a, absent) = (Bench::new()?, Buffer::from([1, 2, 3]), Buffer::from([0]));
    device.enter_data((copy_in(&a), copy_in(&a)))?;
    a.write().copy_from_slice(&[10, 20, 30]);
    device.update((to_device(&a.slice(..1)), to_host(&mut a.slice(2..))))?;
    assert_eq!((a.to_vec(), device.values(&a)?), (vec![10, 20, 3], vec![10, 2, 3]));
    assert_eq!(device.both_counts(&a), (0, 2));
    assert_eq!(error(device.update(to_device(&absent))), "not-present");
    device.update(to_device(&absent).if_present())
}

/// Checks DATA-12, DATA-14.
#[test]
fn a_failed_construct_changes_nothing() -> Result<()> {
    let device = Bench::new()?;
    let (a, mut b, c) = (Buffer::from([1, 2, 3, 4]), Buffer::from([5]), Buffer::from([6]));
    device.enter_data((copy_in(&a.slice(..2)), copy_in(&b)))?;
    b.write()[0] = 50;
    let before = (device.listing().blocks, device.memory_in_use());
    let outcomes = [
        device.enter_data((copy_in(&b), copy_in(&c), copy_in(&a.slice(1..3)))),
        device.exit_data((copy_out(&mut b), delete(&a))),
        device.update((to_device(&b), to_device(&a))),
    ];
    assert_eq!(outcomes.map(error), ["partly-present"; 3]);
    assert_eq!((device.listing().blocks, device.memory_in_use()), before);
    assert_eq!((b.to_vec(), device.values(&b)?), (vec![50], vec![5]));
    Ok(())
}

/// Checks DATA-13.
#[test]
fn a_section_stands_for_its_block() -> Result<()> {
    let (device, a) = (Bench::new()?, Buffer::from([1, 2, 3]));
    device.enter_data(copy_in(&a))?;
    device.enter_data(copy_in(&a.slice(2..)))?;
    a.write().fill(0);
    device.exit_data(copy_out(&mut a.slice(..1)))?;
    device.exit_data(copy_out(&mut a.slice(1..2)))?;
    assert_eq!((a.to_vec(), device.listing().blocks.len()), (vec![0, 2, 0], 0));
    Ok(())
}

/// Checks DATA-15, DATA-16.
#[test]
fn overlapping_clauses_share_a_block() -> Result<()> {
    let (device, a) = (Bench::new()?, Buffer::from([1, 2, 3, 4, 5]));
    let sections = [0..2, 1..3, 3..4, 4..4].map(|range| a.slice(range));
    device.enter_data(Vec::from_iter(sections.iter().map(copy_in)))?;
    let blocks = Vec::from_iter(device.listing().blocks.iter().map(|block| block.host));
    assert_eq!(blocks, [a.slice(0..3).range(), a.slice(3..4).range()]);
    Ok(())
}

/// Checks DATA-17.
#[test]
fn a_copy_is_aligned_as_its_type() -> Result<()> {
    mappable! {
        #[derive(Clone, Copy)]
        #[repr(align(256))]
        struct Line { bytes: [u8; 256] }
    }
    let (device, first, line) = (Bench::new()?, 0_u8, Line { bytes: [0; 256] });
    device.data((copy_in(&first), copy_in(&line)), |_| {
        assert_eq!(device.block(&line).map(|block| block.device.get() % 256), Some(0));
        Ok(())
    })
}

/// Checks DATA-20, DATA-21, DATA-22.
#[test]
fn addresses_translate_both_ways() -> Result<()> {
    let (device, a) = (Bench::new()?, Buffer::from([1, 2, 3]));
    let (absent, last) = (a.slice(..1), a.slice(2..));
    device.enter_data(copy_in(&a.slice(1..)))?;
    let pointer = device.host_data(use_device(&last), |pointer| {
        assert_eq!(device.both_counts(&last), (0, 1));
        Ok(pointer)
    })?;
    assert_eq!(device.device_address(&last)?, Some(pointer));
    assert_eq!(device.host_address(pointer), Some(last.range().start()));
    assert_eq!(device.device_address(&absent)?, None);
    assert_eq!(error(device.host_data(use_device(&absent), |_| Ok(()))), "not-present");
    assert_eq!(error(device.enter_data(copy_in(&pointer))), "device-address-mapped");
    Ok(())
}

/// Checks MEMORY-1.
#[test]
fn the_capacity_is_a_limit() -> Result<()> {
    let device = Device::with_capacity(1 << 20)?;
    let [a, b] = [(); 2].map(|()| Buffer::from(vec![0_u8; 700 << 10]));
    assert_eq!(error(device.enter_data((copy_in(&a), copy_in(&b)))), "out-of-memory");
    assert_eq!(device.memory_in_use(), 0);
    device.enter_data(copy_in(&a))?;
    device.exit_data(delete(&a))?;
    device.enter_data(copy_in(&b))
}

/// Checks MEMORY-2, DEVICE-1, DEVICE-2.
#[test]
fn a_device_pointer_is_good_on_its_device_while_its_block_lasts() -> Result<()> {
    let (device, other, a) = (Bench::new()?, Bench::new()?, Buffer::from([1_i32]));
    device.enter_data(copy_in(&a))?;
    assert!(!other.is_present(&a));
    let pointer = device.device_address(&a)?.unwrap();
    let read = |device: &Device| device.target(device_ptr(&pointer), |_, a| a[0]);
    assert_eq!(read(&device)?, 1);
    assert!(read(&other).is_err());
    device.exit_data(delete(&a))?;
    assert_eq!(error(read(&device)), "use-after-free");
    Ok(())
}
