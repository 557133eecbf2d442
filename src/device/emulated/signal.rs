//! A word in shared memory that says whose turn it is. Only one side waits for it at a time.

use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::{Duration, Instant};

#[cfg(not(all(test, loom)))]
use self::system::{AtomicU32, PATIENCE, SPINS, sleep, wake};
#[cfg(all(test, loom))]
use self::tests::{AtomicU32, PATIENCE, SPINS, sleep, wake};

/// Set by a waiter before it sleeps, so that a busy pair makes no system calls.
const ASLEEP: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(super) enum Turn {
    /// A request is out. A new lane starts so, and its first reply says that it is being served.
    Device = 0,
    Host = 1,
    /// The device has stopped.
    Nobody = 2,
}

#[derive(Default)]
#[repr(transparent)]
pub(super) struct Signal(AtomicU32);

fn turn_of(word: u32) -> Turn {
    match word & !ASLEEP {
        0 => Turn::Device,
        1 => Turn::Host,
        _ => Turn::Nobody,
    }
}

impl Signal {
    pub fn turn(&self) -> Turn {
        turn_of(self.0.load(Acquire))
    }

    /// Publishes everything written so far, and returns whose turn it was.
    #[inline]
    pub fn pass_to(&self, turn: Turn) -> Turn {
        let before = self.0.swap(turn as u32, AcqRel);
        if before & ASLEEP != 0 {
            wake(&self.0);
        }
        turn_of(before)
    }

    /// Spins for as long as a quick reply takes, then offers the processor to others, then sleeps.
    #[inline]
    pub fn wait_while(&self, turn: Turn) -> Turn {
        let changed = || Some(self.turn()).filter(|&now| now != turn);
        for _ in 0..SPINS {
            if let Some(now) = changed() {
                return now;
            }
            std::hint::spin_loop();
        }
        let start = Instant::now();
        loop {
            if let Some(now) = changed() {
                return now;
            }
            let asleep = turn as u32 | ASLEEP;
            if start.elapsed() < PATIENCE {
                std::thread::yield_now();
            } else if self
                .0
                .compare_exchange(turn as u32, asleep, AcqRel, Acquire)
                .err()
                .is_none_or(|word| word == asleep)
            {
                sleep(&self.0, asleep);
            }
        }
    }
}

#[cfg(not(all(test, loom)))]
mod system {
    pub use std::sync::atomic::AtomicU32;

    use rustix::thread::futex;

    use super::Duration;

    pub const SPINS: u32 = 48;
    /// About what it costs to sleep and be woken.
    pub const PATIENCE: Duration = Duration::from_micros(60);

    /// It may return early.
    pub fn sleep(word: &AtomicU32, expected: u32) {
        let _ = futex::wait(word, futex::Flags::empty(), expected, None);
    }

    pub fn wake(word: &AtomicU32) {
        let _ = futex::wake(word, futex::Flags::empty(), i32::MAX as u32);
    }
}

#[cfg(all(test, loom))]
mod tests {
    use loom::cell::UnsafeCell;
    pub use loom::sync::atomic::AtomicU32;
    use loom::sync::{Arc, Condvar, Mutex};

    use super::*;

    pub const SPINS: u32 = 0;
    pub const PATIENCE: Duration = Duration::ZERO;

    loom::lazy_static! {
        static ref FUTEX: (Mutex<()>, Condvar) = Default::default();
    }

    pub fn sleep(word: &AtomicU32, expected: u32) {
        let guard = FUTEX.0.lock().unwrap();
        if word.load(Acquire) == expected {
            drop(FUTEX.1.wait(guard));
        }
    }

    pub fn wake(_: &AtomicU32) {
        let _guard = FUTEX.0.lock().unwrap();
        FUTEX.1.notify_all();
    }

    #[test]
    fn a_request_and_its_reply_arrive_and_no_wake_is_lost() {
        loom::model(|| {
            let lane = Arc::new((Signal::default(), UnsafeCell::new(0)));
            let served = lane.clone();
            // SAFETY: loom checks that the two sides never overlap.
            let add = |cell: &UnsafeCell<i32>, n| {
                cell.with_mut(|value| unsafe {
                    *value += n;
                    *value
                })
            };
            let device = loom::thread::spawn(move || {
                served.0.pass_to(Turn::Host);
                assert_eq!(served.0.wait_while(Turn::Host), Turn::Device);
                assert_eq!(add(&served.1, 10), 11);
                served.0.pass_to(Turn::Host);
            });
            assert_eq!(lane.0.wait_while(Turn::Device), Turn::Host);
            add(&lane.1, 1);
            lane.0.pass_to(Turn::Device);
            assert_eq!(lane.0.wait_while(Turn::Device), Turn::Host);
            assert_eq!(add(&lane.1, 0), 11);
            device.join().unwrap();
        });
    }

    #[test]
    fn the_end_of_the_device_is_never_missed() {
        loom::model(|| {
            let signal = Arc::new(Signal(AtomicU32::new(Turn::Host as u32)));
            let watched = signal.clone();
            let monitor = loom::thread::spawn(move || watched.pass_to(Turn::Nobody));
            if signal.pass_to(Turn::Device) != Turn::Nobody {
                assert_eq!(signal.wait_while(Turn::Device), Turn::Nobody);
            }
            monitor.join().unwrap();
        });
    }
}
