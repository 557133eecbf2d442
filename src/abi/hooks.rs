//! Hears the program give up host memory that may still be mapped.

use std::ffi::{CStr, c_int, c_void};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use super::export::Call;
use super::{check, devices};
use crate::address::{HostAddr, HostRange};

/// The definition that ours hides: the C library's, or that of another allocator.
pub(super) struct Next<F> {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
    signature: PhantomData<F>,
}

static FREE: Next<unsafe extern "C" fn(HostAddr)> = Next::new(c"free");
static REALLOC: Next<unsafe extern "C" fn(HostAddr, usize) -> HostAddr> = Next::new(c"realloc");
static MUNMAP: Next<unsafe extern "C" fn(HostAddr, usize) -> c_int> = Next::new(c"munmap");

impl<F: Copy> Next<F> {
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicPtr::new(std::ptr::null_mut()), signature: PhantomData }
    }

    #[inline]
    pub fn get(&self) -> F {
        let mut address = self.address.load(Relaxed);
        if address.is_null() {
            // SAFETY: this only looks a name up.
            address = unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) };
            self.address.store(address, Relaxed);
        }
        // SAFETY: the C library defines each of these names, with the signature `F`.
        unsafe { std::mem::transmute_copy(&address) }
    }
}

/// Looks the functions up now, since `dlsym` would later clear an error that the program has yet to read.
pub(super) fn prepare() {
    let _ = (next_free(), REALLOC.get(), MUNMAP.get());
}

/// `None` during the look-up, in which `dlsym` frees the message of an earlier failure.
#[inline]
fn next_free() -> Option<unsafe extern "C" fn(HostAddr)> {
    static IS_SOUGHT: AtomicBool = AtomicBool::new(false);
    (!FREE.address.load(Relaxed).is_null() || !IS_SOUGHT.swap(true, Relaxed)).then(|| FREE.get())
}

/// `None` if no device could care.
///
/// # Safety
/// `start` is null, or a live allocation.
#[inline]
unsafe fn allocation(start: HostAddr) -> Option<HostRange> {
    // SAFETY: the allocation is live.
    (!start.is_null() && devices::any_open())
        .then(|| HostRange::new(start, unsafe { libc::malloc_usable_size(start.as_ptr()) }))
}

#[inline]
fn note_freed(range: HostRange, call: Call) {
    check::host_freed(range);
    devices::open_contexts().for_each(|context| context.host_freed(range, || call.site()));
}

export!(
    unsafe fn free(call: Call, start: HostAddr) {
        // SAFETY: the program's own call.
        unsafe {
            if let Some(range) = allocation(start) {
                note_freed(range, call);
            }
            if let Some(free) = next_free() {
                free(start);
            }
        }
    }

    unsafe fn realloc(call: Call, start: HostAddr, len: usize) -> HostAddr {
        // SAFETY: the program's own call.
        let (old, new) = unsafe { (allocation(start), REALLOC.get()(start, len)) };
        let has_failed = new.is_null() && len > 0;
        if let Some(old) = old.filter(|_| new != start && !has_failed) {
            note_freed(old, call);
        }
        new
    }

    unsafe fn munmap(call: Call, start: HostAddr, len: usize) -> c_int {
        note_freed(HostRange::new(start, len), call);
        // SAFETY: the program's own call.
        unsafe { MUNMAP.get()(start, len) }
    }
);
