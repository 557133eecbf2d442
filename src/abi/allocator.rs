//! Takes our own memory straight from the C library, so that it never passes through the hooks on
//! `free` and `realloc`, nor through an allocator that the program has put in their place.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_void;

unsafe extern "C" {
    fn __libc_malloc(size: usize) -> *mut c_void;
    fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    fn __libc_memalign(align: usize, size: usize) -> *mut c_void;
    fn __libc_realloc(old: *mut c_void, size: usize) -> *mut c_void;
    fn __libc_free(old: *mut c_void);
}

const MALLOC_ALIGN: usize = 16;

struct Unhooked;

#[global_allocator]
static ALLOCATOR: Unhooked = Unhooked;

// SAFETY: each method is the C library's own, or is built from those where alignment demands it.
unsafe impl GlobalAlloc for Unhooked {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: a layout's alignment is a power of two.
        unsafe {
            match layout.align() {
                ..=MALLOC_ALIGN => __libc_malloc(layout.size()).cast(),
                align => __libc_memalign(align, layout.size()).cast(),
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the new memory has the layout's size.
        unsafe {
            if layout.align() <= MALLOC_ALIGN {
                return __libc_calloc(1, layout.size()).cast();
            }
            let new = self.alloc(layout);
            if !new.is_null() {
                new.write_bytes(0, layout.size());
            }
            new
        }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: `old` is ours and has `layout`, and the caller vouches for the new size.
        unsafe {
            if layout.align() <= MALLOC_ALIGN {
                return __libc_realloc(old.cast(), size).cast();
            }
            let new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !new.is_null() {
                new.copy_from_nonoverlapping(old, size.min(layout.size()));
                self.dealloc(old, layout);
            }
            new
        }
    }

    unsafe fn dealloc(&self, old: *mut u8, _: Layout) {
        // SAFETY: `old` is ours.
        unsafe { __libc_free(old.cast()) }
    }
}
