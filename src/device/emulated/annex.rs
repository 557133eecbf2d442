//! What a checker of loads and stores needs of the device: memory of its own that both sides share,
//! and a way for device code to stop and ask the host.
//!
//! Both sides name a byte of device memory by its *position*, which is its offset in the file.

use std::io;
use std::os::fd::AsFd;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, OnceLock};

use hashbrown::HashMap;

use super::mailbox::{Lane, Message, Question};
use super::memory::{ARENA_OFFSET, Mapping, Memory};
use super::process::Process;
use super::signal::Turn;
use super::{lock, server, trap};
use crate::address::{DeviceAddr, DeviceRange, HostAddr};
use crate::error::Access;

/// Twins in modules beyond this many go unchecked.
const MOST_SEGMENTS: usize = 64;
/// How often one instruction may ask in one launch, since each question takes microseconds.
const MOST_QUESTIONS: u32 = 256;

/// An access of device code that the host is to judge.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Query {
    pub range: DeviceRange,
    pub access: Access,
    /// Whether the bytes are only moved.
    pub is_copy: bool,
}

/// Runs on the thread that launched the region, with the return addresses of device code as host
/// addresses. It returns whether that instruction should stop asking.
pub(crate) type Judge = fn(device: usize, Query, Vec<usize>) -> bool;

/// Zeroed memory at the end of the file, half as long as the rest. It is never unmapped.
#[derive(Clone, Copy)]
pub(crate) struct Annex {
    pub start: NonNull<u8>,
    /// Every position is less than this.
    pub positions: usize,
}

// SAFETY: it is only an address, of memory that belongs to no thread.
unsafe impl Send for Annex {}
// SAFETY: as above.
unsafe impl Sync for Annex {}

/// The host's way to the annex, and to the memory that it describes.
pub(crate) struct HostView {
    pub annex: Annex,
    pub(super) memory: Arc<Memory>,
    pub(super) process: Arc<Process>,
}

impl HostView {
    /// The position of `range`, and where the host can read it.
    pub fn locate(&self, range: DeviceRange) -> Option<(usize, NonNull<u8>)> {
        self.memory.window(range).map(|window| (self.memory.position_of(window), window))
    }

    pub fn is_twin(&self, address: DeviceAddr) -> bool {
        !self.memory.arena.contains(address)
    }

    /// Whether a static variable that is not mapped may be declared for the device all the same.
    pub fn has_unlisted_statics(&self) -> bool {
        self.memory.has_unlisted.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// The host's address of some code of the device's.
    pub fn code_on_host(&self, address: usize) -> Option<HostAddr> {
        self.process.unshift(address)
    }
}

/// The device's way to the annex.
pub(crate) struct DeviceView {
    pub annex: Annex,
    arena: DeviceRange,
    /// Pages of twins, and their positions.
    segments: [OnceLock<(DeviceRange, usize)>; MOST_SEGMENTS],
    /// Held for the whole of a question.
    asking: Mutex<Asking>,
}

#[derive(Default)]
struct Asking {
    /// The lanes on which a host thread waits for a region.
    running: Vec<&'static Lane>,
    counts: HashMap<usize, u32>,
}

static VIEW: OnceLock<DeviceView> = OnceLock::new();

impl DeviceView {
    /// `None` on the host, and on a device that has no annex.
    #[inline(always)]
    pub fn get() -> Option<&'static Self> {
        VIEW.get()
    }

    pub(super) fn install(file: impl AsFd, positions: usize, arena: DeviceRange) -> io::Result<()> {
        let mapping = Box::leak(Box::new(Mapping::of(file, positions, positions / 2)?));
        let annex = Annex { start: mapping.start, positions };
        let segments = [const { OnceLock::new() }; _];
        VIEW.get_or_init(|| Self { annex, arena, segments, asking: Mutex::default() });
        Ok(())
    }

    pub(super) fn add_twins(&self, pages: DeviceRange, position: usize) {
        self.segments.iter().find(|segment| segment.set((pages, position)).is_ok());
    }

    #[inline(always)]
    pub fn position(&self, address: DeviceAddr) -> Option<usize> {
        if !self.is_twin(address) {
            return Some(ARENA_OFFSET + address.offset_from(self.arena.start()));
        }
        let mut segments = self.segments.iter().map_while(OnceLock::get);
        let (pages, position) = segments.find(|(pages, _)| pages.contains(address))?;
        Some(position + address.offset_from(pages.start()))
    }

    #[inline(always)]
    pub fn is_twin(&self, address: DeviceAddr) -> bool {
        !self.arena.contains(address)
    }

    /// Runs a region, whose threads may borrow `lane` meanwhile.
    pub(super) fn lend(&self, lane: &'static Lane, region: impl FnOnce()) {
        lock(&self.asking).running.push(lane);
        region();
        let mut asking = lock(&self.asking);
        asking.running.retain(|&running| !std::ptr::eq(running, lane));
        asking.counts.clear();
    }

    /// Returns once the host has judged the access, which the call that returns to `resume` makes.
    #[cold]
    pub fn ask(&self, query: Query, resume: usize) {
        let mut asking = lock(&self.asking);
        // Nothing says which region one of libgomp's threads works for.
        let lane = trap::served_lane().or(asking.running.last().copied());
        let is_lent = |lane: &&Lane| asking.running.iter().any(|&it| std::ptr::eq(it, *lane));
        let (Some(lane), Some(mailbox)) = (lane.filter(is_lent), server::mailbox()) else { return };
        let count = asking.counts.entry(resume).or_default();
        if *count >= MOST_QUESTIONS {
            return;
        }
        crate::stdio::flush_stdout();
        // SAFETY: the lock keeps other threads from the question and from the lane's message, which
        // the region does not use, and the host reads them only while the turn is its own.
        let is_settled = unsafe {
            mailbox.pose(Question { query, stack: trap::stack_from(resume) });
            lane.set_message(Message::Question);
            if lane.signal.pass_to(Turn::Host) == Turn::Nobody
                || lane.signal.wait_while(Turn::Host) == Turn::Nobody
            {
                server::give_up(lane);
            }
            matches!(lane.message(), Message::Done(1))
        };
        *count = if is_settled { MOST_QUESTIONS } else { *count + 1 };
    }
}
