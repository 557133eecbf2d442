//! Static variables that are declared for the device.

use std::sync::{Mutex, OnceLock};

use super::buffer::Buffer;
use super::lock;
use super::mappable::Mappable;

/// A static variable with one copy on the host and one on each device: `declare target`.
///
/// Every copy starts with the same value. A region reaches its device's copy with
/// [`Region::global`](crate::Region::global), whether or not a clause names it.
///
/// ```
/// use offmap::{Device, Global, to_host};
///
/// static STEPS: Global<u32> = Global::new(0);
///
/// let device = Device::emulated()?;
/// device.target((), |region, ()| *region.global_mut(&STEPS) += 1)?;
/// assert_eq!(STEPS.get(), 0);
/// device.update(to_host(&mut STEPS.buffer()))?;
/// assert_eq!(STEPS.get(), 1);
/// # Ok::<(), offmap::Error>(())
/// ```
///
/// A local variable cannot be declared for the device:
///
/// ```compile_fail,E0597
/// let steps = offmap::Global::new(0);
/// steps.buffer();
/// ```
#[derive(Debug)]
pub struct Global<T> {
    /// The value, until the first use moves it to `buffer`.
    first: Mutex<Option<T>>,
    buffer: OnceLock<Buffer<T>>,
}

impl<T: Mappable> Global<T> {
    /// A variable that starts as `value`, on the host and on every device.
    pub const fn new(value: T) -> Self {
        Self { first: Mutex::new(Some(value)), buffer: OnceLock::new() }
    }

    /// The host's copy, as a buffer of one element that clauses can name.
    pub fn buffer(&'static self) -> Buffer<T> {
        let make = || {
            let value = lock(&self.first).take().expect("this runs once");
            // SAFETY: a mappable type has no padding.
            let bytes =
                unsafe { std::slice::from_raw_parts((&raw const value).cast(), size_of::<T>()) };
            let initial = (!bytes.is_empty()).then(|| bytes.into());
            Buffer::with_initial(vec![value], initial)
        };
        self.buffer.get_or_init(make).clone()
    }

    /// The host's value.
    ///
    /// # Panics
    /// Where [`Buffer::try_read`] fails.
    #[track_caller]
    pub fn get(&'static self) -> T
    where
        T: Clone,
    {
        self.buffer().read()[0].clone()
    }

    /// Changes the host's value.
    ///
    /// # Panics
    /// Where [`Buffer::try_write`] fails.
    #[track_caller]
    pub fn set(&'static self, value: T) {
        self.buffer().write()[0] = value;
    }
}
