//! Runs a construct as one of libgomp's tasks, which gives it `nowait` and `depend`.

use std::ffi::{c_uint, c_void};

use crate::abi::export::stop_panics;
use crate::libgomp;

const NOWAIT: c_uint = 1;
/// `GOMP_task`'s flag for a task with dependences.
const HAS_DEPENDENCES: c_uint = 8;

/// A construct's `nowait` and `depend` clauses.
#[derive(Clone, Copy)]
pub(super) struct Tasking {
    pub nowait: bool,
    /// The compiler's list of dependences, or null.
    pub depend: *const usize,
}

impl Tasking {
    #[inline]
    pub fn new(flags: c_uint, depend: *const usize) -> Self {
        Self { nowait: flags & NOWAIT != 0, depend }
    }

    /// Whether the construct simply runs where it stands.
    #[inline]
    pub fn is_plain(self) -> bool {
        !self.nowait && self.depend.is_null()
    }

    /// # Safety
    /// The dependences are valid, and `work` may run on any thread.
    pub unsafe fn run<F: FnOnce() + 'static>(self, work: F) {
        unsafe extern "C" fn body<F: FnOnce()>(data: *mut c_void) {
            // SAFETY: libgomp passes its copy of the pointer below, once.
            stop_panics(unsafe { Box::from_raw(data.cast::<*mut F>().read()) });
        }
        let Some(gomp) = libgomp::get() else { return work() };
        let mut work = Box::into_raw(Box::new(work));
        let (data, word) = ((&raw mut work).cast(), size_of::<usize>() as i64);
        let flags = if self.depend.is_null() { 0 } else { HAS_DEPENDENCES };
        // SAFETY: the task's data is one pointer, and the caller vouches for the rest.
        unsafe {
            (gomp.task)(body::<F>, data, 0, word, word, self.nowait, flags, self.depend, 0, 0)
        };
    }

    /// Runs `work` as a deferrable task that depends on a list of `omp_depend_t` objects.
    ///
    /// # Safety
    /// The list has `count` objects, and `work` may run on any thread.
    pub unsafe fn after_objects(
        objects: *const [usize; 2],
        count: usize,
        work: impl FnOnce() + 'static,
    ) {
        // The long form of the list: a zero, the total, and how many are of three other sorts.
        let header = [0, count, 0, 0, 0];
        let each = (0..count).map(|index| objects.wrapping_add(index).expose_provenance());
        let list: Vec<_> = header.into_iter().chain(each).collect();
        let depend = if count == 0 { std::ptr::null() } else { list.as_ptr() };
        // SAFETY: libgomp has read the list by the time that it returns.
        unsafe { Self { nowait: true, depend }.run(work) }
    }
}
