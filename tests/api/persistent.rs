//! The persistent-buffer model in Rust.

use offmap::persistent::{Item, Variable, inout, input, nocopy, output};
use offmap::{Buffer, Device, DevicePtr, Global, Region, Result, mappable};

use crate::{assert_empty, code, device};

fn reuse<T: offmap::Mappable>(item: Item<T>) -> Item<T> {
    item.alloc_if(false).free_if(false)
}

// Checks PERSIST-1, PERSIST-2.
#[test]
fn items_always_copy_and_references_are_counted() -> Result<()> {
    let (device, x) = (device(), Buffer::new(1));
    device.offload_transfer(input(&x).free_if(false))?;
    x.write()[0] = 2;
    device.offload(inout(&x), |region, x| region.write(x)[0] *= 10)?;
    assert_eq!((x.read()[0], device.counts(&x).dynamic), (20, 1));
    device.offload_transfer(nocopy(&x).free_if(true))?;
    assert_empty(&device);
    Ok(())
}

/// Allocates a buffer for each slice through one variable, and then reuses each in every way.
fn walk<V: Variable<Element = usize> + Copy>(
    array: &Buffer<usize>,
    mut with_slice: impl FnMut(usize, &mut dyn FnMut(V) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let (device, mut addresses) = (device(), Vec::new());
    let mut each = |visit: &mut dyn FnMut(usize, V) -> Result<()>| {
        (0..4).try_for_each(|index| with_slice(index, &mut |p| visit(index, p)))
    };
    each(&mut |_, p| device.offload(input(p).free_if(false), |_, p| addresses.push(p)))?;
    for item in [input, output, inout] {
        each(&mut |index, p| {
            device.offload(reuse(item(p)), |_, p| assert_eq!(p, addresses[index]))?;
            device.offload_transfer(reuse(item(p)))
        })?;
    }
    each(&mut |index, p| {
        let items = (reuse(input(p).length(0)), reuse(output(p)));
        device.offload(items, |region, (p, same)| {
            assert_eq!((p, same), (addresses[index], addresses[index]));
            region.write(p).fill(index);
        })
    })?;
    assert_eq!(*array.read(), [0, 0, 1, 1, 2, 2, 3, 3]);

    array.write().fill(9);
    each(&mut |_, p| device.offload_transfer(reuse(inout(p).length(0))))?;
    assert_eq!(*array.read(), [9; 8]);
    each(&mut |_, p| device.offload_transfer(output(p).alloc_if(false)))?;
    assert_eq!(*array.read(), [0, 0, 1, 1, 2, 2, 3, 3]);
    assert!(!device.is_present(&array.slice(6..)));
    Ok(())
}

// Checks PERSIST-2, PERSIST-5.
#[test]
fn a_buffer_is_known_by_the_address_pointed_to() -> Result<()> {
    static P: Global<Buffer<usize>> = Global::new(Buffer::empty());
    let array = Buffer::from([7; 8]);
    let slices: Vec<_> = (0..4).map(|index| array.slice(2 * index..2 * index + 2)).collect();
    walk(&array, |index, visit| visit(&slices[index]))?;
    walk(&array, |index, visit| {
        P.set(slices[index].clone());
        visit(&P)
    })
}

// Checks PERSIST-3, PERSIST-15.
#[test]
fn reuse_needs_a_buffer_that_is_long_enough() -> Result<()> {
    let (device, x, fresh) = (device(), Buffer::from([1, 2, 3]), Buffer::new(0));
    assert_eq!(code(device.offload_transfer(reuse(input(&x)))), "not-present");
    assert_eq!(code(device.offload_transfer(reuse(input(&x).length(0)))), "not-present");
    assert_eq!(code(device.offload_transfer(input(&x).length(4))), "invalid-argument");

    device.offload_transfer(input(&x).length(2).free_if(false))?;
    let before = device.listing().to_string();
    let items = (input(&fresh).free_if(false), output(&x).alloc_if(false));
    assert_eq!(code(device.offload_transfer(items)), "partly-present");
    assert_eq!(device.listing().to_string(), before);
    device.offload_transfer(reuse(output(&x).section(1..2)))
}

// Checks PERSIST-5, PERSIST-7.
#[test]
fn a_section_is_copied_into_a_larger_aligned_buffer() -> Result<()> {
    let (device, x) = (device(), Buffer::from([1, 2, 3, 4]));
    let item = input(&x).section(2..3).alloc(1..4).align(1 << 16).free_if(false);
    device.offload(item, |region, x| {
        assert_eq!(x.slice(1..).address().get() % (1 << 16), 0);
        let copied = region.read(x.slice(2..3))[0];
        region.write(x.slice(1..)).fill(copied);
    })?;
    device.offload_transfer(output(&x).section(1..4).alloc_if(false))?;
    assert_eq!(*x.read(), [1, 3, 3, 3]);

    assert_eq!(code(device.offload_transfer(input(&x).alloc(0..2))), "invalid-argument");
    assert_eq!(code(device.offload_transfer(input(&x).align(3))), "invalid-argument");
    assert_empty(&device);
    Ok(())
}

// Checks PERSIST-6.
#[test]
fn into_names_the_other_sides_storage() -> Result<()> {
    let [from, via, to] = [[1, 2, 3], [0; 3], [0; 3]].map(Buffer::from);
    let device = device();
    let item = input(&from).section(1..3).into(&via).alloc(0..3).free_if(false);
    device.offload(item, |region, via| region.write(via)[2] = 9)?;
    assert!(device.is_present(&via) && !device.is_present(&from));
    device.offload_transfer(output(&via).into(&to).alloc_if(false))?;
    assert_eq!((via.to_vec(), to.to_vec()), (vec![0; 3], vec![2, 3, 9]));

    assert_eq!(code(device.offload_transfer(inout(&from).into(&to))), "invalid-argument");
    assert_eq!(
        code(device.offload_transfer(input(&from).into(&to.slice(1..)))),
        "invalid-argument"
    );
    assert_empty(&device);
    Ok(())
}

// Checks PERSIST-8.
#[test]
fn each_row_is_mapped_and_attached() -> Result<()> {
    let device = device();
    let rows = Buffer::from([Buffer::from([1]), Buffer::empty(), Buffer::from([2, 3])]);
    device.offload_transfer(input(&rows).rows().free_if(false))?;
    assert_eq!(device.attachment_count(&rows.read()[2]), 1);
    device.offload(reuse(input(&rows).length(0)), |region, rows| {
        for &row in region.read(rows).iter() {
            region.write(row).iter_mut().for_each(|value| *value *= 10);
        }
    })?;
    device.offload_transfer(output(&rows).rows().alloc_if(false))?;
    assert!(rows.read().iter().flat_map(Buffer::to_vec).eq([10, 20, 30]));
    assert_empty(&device);
    Ok(())
}

// Checks PERSIST-10.
#[test]
fn a_signalled_offload_is_finished_by_its_wait() -> Result<()> {
    let (device, other, x) = (device(), device(), Buffer::new(1));
    device.queue(5).offload_transfer(input(&x).free_if(false))?;
    device.queue(5).offload(output(&x).alloc_if(false), |region, x| region.write(x)[0] += 1)?;
    assert_eq!(code(x.try_read()), "missing-wait");
    assert_eq!(code(device.offload_wait(6)), "invalid-argument");
    assert_eq!(code(other.offload_wait(5)), "invalid-argument");
    device.offload_wait(5)?;
    assert_eq!(*x.read(), [2]);
    assert_empty(&device);
    Ok(())
}

// Checks PERSIST-1, PERSIST-11.
#[test]
fn a_global_has_one_copy_on_each_device() -> Result<()> {
    static COUNTER: Global<i32> = Global::new(100);
    fn increment(region: &Region) -> usize {
        let mut counter = region.global_mut(&COUNTER);
        *counter += 1;
        (&raw const *counter).addr()
    }

    let (first, second) = (device(), device());
    COUNTER.set(0);
    let address = first.offload(inout(&COUNTER), |region, counter| {
        let address = increment(region);
        assert_eq!((region.read(counter).as_ptr().addr(), region.read(counter)[0]), (address, 1));
        address
    })?;
    assert_eq!(COUNTER.get(), 1);
    COUNTER.set(0);
    first.offload(inout(&COUNTER), |it, _| {
        (0..5).for_each(|_| assert_eq!(increment(it), address))
    })?;
    assert_eq!(COUNTER.get(), 5);

    let value = |device: &Device| device.offload((), |region, ()| *region.global(&COUNTER));
    assert_eq!((value(&first)?, value(&second)?), (5, 100));
    Ok(())
}

mappable! {
    #[derive(Clone, Copy, Default)]
    struct Holder { array: DevicePtr<i32> }
}

fn first(
    device: &Device,
    holder: impl Variable<Element = Holder>,
    array: &Buffer<i32>,
    frees: bool,
) -> Result<()> {
    let items = (nocopy(holder).alloc_if(true), input(array).free_if(frees));
    device.offload(items, |region, (holder, array)| region.write(holder)[0].array = array)
}

fn second(device: &Device, holder: Item<Holder>) -> Result<()> {
    device.offload(holder, |region, holder| region.write(region.read(holder)[0].array).reverse())
}

fn third(device: &Device, holder: impl Variable, array: &Buffer<i32>) -> Result<()> {
    device.offload_transfer((output(array).alloc_if(false), nocopy(holder).free_if(true)))
}

// Checks PERSIST-4, PERSIST-12.
#[test]
fn a_static_pointer_persists() -> Result<()> {
    static HOLDER: Global<Buffer<Holder>> = Global::new(Buffer::empty());
    let (device, array, holder) = (device(), Buffer::from([1, 2]), Buffer::new(Holder::default()));
    HOLDER.set(holder.clone());
    first(&device, &HOLDER, &array, false)?;
    HOLDER.set(Buffer::empty());
    second(&device, nocopy(&HOLDER))?;
    third(&device, &holder, &array)?;
    assert_eq!(*array.read(), [2, 1]);
    assert!(!device.is_present(&array) && !device.is_present(&holder));
    Ok(())
}

// Checks PERSIST-12.
#[test]
fn a_local_pointer_is_unset_until_an_item_sets_it() -> Result<()> {
    let (device, array, holder) = (device(), Buffer::from([1, 2]), Buffer::new(Holder::default()));
    first(&device, &holder, &array, false)?;
    let finding = second(&device, nocopy(&holder)).unwrap_err().finding();
    for part in ["error[unset-pointer]", "only statics persist", "length(0)"] {
        assert!(finding.contains(part), "{finding}");
    }
    second(&device, reuse(input(&holder).length(0)))?;
    third(&device, &holder, &array)?;
    assert_eq!(*array.read(), [2, 1]);
    Ok(())
}

// Checks PERSIST-14.
#[test]
fn a_use_after_free_shows_the_offload_that_freed() -> Result<()> {
    let (device, array, holder) = (device(), Buffer::from([1, 2]), Buffer::new(Holder::default()));
    first(&device, &holder, &array, true)?;
    let finding = second(&device, reuse(input(&holder).length(0))).unwrap_err().finding();
    for part in ["error[use-after-free]", "region.write(holder)[0].array = array"] {
        assert!(finding.contains(part), "{finding}");
    }
    Ok(())
}

// Checks PERSIST-15.
#[test]
fn a_region_that_fails_frees_only_what_it_allocated() -> Result<()> {
    let (device, kept, fresh) = (device(), Buffer::new(1), Buffer::new(1));
    device.offload_transfer(input(&kept).free_if(false))?;
    let items = (output(&kept).alloc_if(false), inout(&fresh).free_if(false), nocopy(&fresh));
    let outcome = device.offload(items, |region, (kept, _, unset)| {
        region.write(kept)[0] = 2;
        region.read(unset)[0]
    });
    assert_eq!(code(outcome), "unset-pointer");
    assert!(device.is_present(&kept) && !device.is_present(&fresh));
    assert_eq!(*kept.read(), [1]);
    Ok(())
}
