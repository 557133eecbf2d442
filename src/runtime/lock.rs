//! A lock whose readers write no shared cache line, so that hits on many threads do not contend.
//!
//! A reader raises a flag of its own and then looks for a writer. A writer does the reverse. Both
//! use sequentially consistent operations, so at least one of them sees the other.

use std::cell::{Cell, UnsafeCell};
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// More threads than this share flags, and a reader that finds its flag raised does without.
const READERS: usize = 64;

/// How many threads have ever read through any lock.
static THREADS: AtomicUsize = AtomicUsize::new(0);

pub(super) struct ReadMostly<T> {
    writers: Padded<Mutex<()>>,
    writing: AtomicBool,
    reading: [Padded<AtomicBool>; READERS],
    value: UnsafeCell<T>,
}

#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

// SAFETY: the guards give either one thread `&mut T` or several `&T`, as `RwLock` does.
unsafe impl<T: Send + Sync> Sync for ReadMostly<T> {}

impl<T> ReadMostly<T> {
    pub fn new(value: T) -> Self {
        Self {
            writers: Padded::default(),
            writing: AtomicBool::new(false),
            reading: std::array::from_fn(|_| Padded::default()),
            value: UnsafeCell::new(value),
        }
    }

    /// Shared access, which must be brief. It never blocks: `None` means that the lock is busy.
    #[inline(always)]
    pub fn try_share(&self) -> Option<Shared<'_, T>> {
        let flag = &self.reading[thread_number() % READERS].0;
        if flag.swap(true, SeqCst) {
            return None;
        }
        let guard = Shared { lock: self, flag };
        (!self.writing.load(SeqCst)).then_some(guard)
    }

    #[inline(always)]
    pub fn lock(&self) -> Exclusive<'_, T> {
        let turn = self.writers.0.lock().unwrap_or_else(PoisonError::into_inner);
        self.writing.swap(true, SeqCst);
        for flag in self.reading.iter().take(THREADS.load(SeqCst)) {
            while flag.0.load(SeqCst) {
                std::thread::yield_now();
            }
        }
        Exclusive { lock: self, _turn: turn }
    }
}

thread_local!(static NUMBER: Cell<Option<usize>> = const { Cell::new(None) });

#[inline(always)]
fn thread_number() -> usize {
    NUMBER.get().unwrap_or_else(number_thread)
}

#[cold]
fn number_thread() -> usize {
    let number = THREADS.fetch_add(1, SeqCst);
    NUMBER.set(Some(number));
    number
}

pub(super) struct Shared<'a, T> {
    lock: &'a ReadMostly<T>,
    flag: &'a AtomicBool,
}

impl<T> Deref for Shared<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: there was no writer once the flag was up, and a later one waits for it to fall.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> Drop for Shared<'_, T> {
    fn drop(&mut self) {
        self.flag.store(false, Release);
    }
}

pub(super) struct Exclusive<'a, T> {
    lock: &'a ReadMostly<T>,
    _turn: MutexGuard<'a, ()>,
}

impl<T> Deref for Exclusive<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: as in `deref_mut`.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for Exclusive<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        debug_assert!(self.lock.writing.load(Relaxed));
        // SAFETY: the mutex keeps writers out, earlier readers have left, and later ones back off.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for Exclusive<'_, T> {
    fn drop(&mut self) {
        self.lock.writing.store(false, Release);
    }
}
