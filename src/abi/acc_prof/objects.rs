//! Tells tools of device allocations.
//!
//! libgomp makes one allocation for all the blocks of a construct, and frees it with the last of
//! them. While a tool listens for allocations we do the same, so that it sees a real run's figures.

use std::collections::{BTreeMap, VecDeque};

use super::registry::{is_heard, is_in_use};
use super::relay::current_setting;
use super::types::{Detail, Occasion};
use crate::address::{DeviceAddr, DeviceRange, HostAddr, HostRange, POINTER_SIZE};
use crate::device::{Heap, Home, Request, Usage, Variable};
use crate::error::Result;

/// What libgomp adds to an object of ordinary data, so that it can align it.
const SLACK: usize = POINTER_SIZE - 1;

pub(super) struct Objects {
    heap: Box<dyn Heap>,
    /// The requests that the current construct has yet to make.
    announced: VecDeque<Request>,
    /// Its object, and where the unused part of that starts.
    filling: Option<(DeviceAddr, DeviceAddr)>,
    shared: BTreeMap<DeviceAddr, Object>,
}

struct Object {
    len: usize,
    blocks: usize,
}

impl Objects {
    pub fn new(heap: Box<dyn Heap>) -> Self {
        Self { heap, announced: VecDeque::new(), filling: None, shared: BTreeMap::new() }
    }

    #[inline]
    fn take(&mut self, request: Request) -> Result<DeviceAddr> {
        let start = self.heap.allocate(request)?;
        tell(Occasion::Alloc, DeviceRange::new(start, request.len));
        Ok(start)
    }

    /// Room for the announced requests.
    fn open_object(&mut self) -> Result<(DeviceAddr, DeviceAddr)> {
        let announced = self.announced.iter();
        let align = announced.clone().fold(POINTER_SIZE, |align, part| align.max(part.align));
        let len = announced.fold(0_usize, |len, part| {
            len.checked_next_multiple_of(part.align).unwrap_or(len).saturating_add(part.len)
        });
        let request = Request { len: len.saturating_add(SLACK), align, isolated: false };
        let start = self.take(request).inspect_err(|_| self.announced.clear())?;
        self.shared.insert(start, Object { len: request.len, blocks: 0 });
        Ok((start, start))
    }
}

#[deny(clippy::missing_trait_methods, reason = "a default would hide the device's own")]
impl Heap for Objects {
    fn wants_notice(&self) -> bool {
        current_setting().is_some() && (is_heard(Occasion::Alloc) || is_heard(Occasion::Free))
    }

    fn announce(&mut self, requests: &[Request]) {
        self.filling = None;
        self.announced = requests.iter().copied().collect();
    }

    fn allocate(&mut self, request: Request) -> Result<DeviceAddr> {
        if self.announced.is_empty() {
            return self.take(request);
        }
        let (object, unused) = self.filling.map_or_else(|| self.open_object(), Ok)?;
        let start = DeviceAddr::new(unused.get().next_multiple_of(request.align));
        self.announced.pop_front();
        self.filling = Some((object, start.wrapping_add(request.len)));
        self.shared.entry(object).and_modify(|object| object.blocks += 1);
        Ok(start)
    }

    fn occupy(&mut self, range: DeviceRange) -> Result<()> {
        self.heap.occupy(range).inspect(|()| tell(Occasion::Alloc, range))
    }

    fn free(&mut self, mut range: DeviceRange) {
        // A construct that fails gives back what it took, and asks for no more.
        self.announced.clear();
        if let Some((&start, object)) = self.shared.range_mut(..=range.start()).next_back()
            && DeviceRange::new(start, object.len).contains(range.start())
        {
            object.blocks -= 1;
            if object.blocks > 0 {
                return;
            }
            range = DeviceRange::new(start, object.len);
            self.shared.remove(&start);
        }
        self.heap.free(range);
        tell(Occasion::Free, range);
    }

    fn usage(&self) -> Usage {
        self.heap.usage()
    }

    fn available(&self) -> usize {
        self.heap.available()
    }

    fn may_have_new_variables(&self, code: HostAddr) -> bool {
        self.heap.may_have_new_variables(code)
    }

    fn new_variables(&mut self, code: HostAddr) -> Result<Vec<Variable>> {
        self.heap.new_variables(code)
    }

    fn home(&mut self, host: HostRange) -> Result<Option<Home>> {
        self.heap.home(host)
    }
}

#[inline]
fn tell(occasion: Occasion, range: DeviceRange) {
    if is_in_use()
        && let Some(setting) = current_setting()
    {
        let (bytes, device) = (range.len(), range.start().get());
        setting.announce(occasion, Detail::Data { name: None, bytes, host: 0, device });
    }
}
