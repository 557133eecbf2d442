//! What happened lately, so that a finding can show the earlier mistake.

use std::collections::VecDeque;

use super::table::Table;
use crate::address::{DeviceAddr, HostAddr};
use crate::construct::Site;
use crate::snapshot::{AllocationInfo, PointerInfo};

const REMEMBERED: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct History {
    freed: VecDeque<AllocationInfo>,
    /// Attached pointers whose device value a copy has brought to the host, and that copy.
    leaked: VecDeque<(PointerInfo, Site)>,
}

fn remember<T>(recent: &mut VecDeque<T>, item: T) {
    if recent.len() == REMEMBERED {
        recent.pop_front();
    }
    recent.push_back(item);
}

impl History {
    pub fn retire(&mut self, allocation: AllocationInfo) {
        remember(&mut self.freed, allocation);
    }

    pub fn leak(&mut self, pointer: PointerInfo, site: Site) {
        remember(&mut self.leaked, (pointer, site));
    }

    pub fn of_device(&self, address: DeviceAddr) -> Option<AllocationInfo> {
        self.freed.iter().rev().find(|freed| freed.device.contains(address)).copied()
    }

    pub fn of_host(&self, address: HostAddr) -> Option<AllocationInfo> {
        let held =
            |freed: &&AllocationInfo| freed.host_range().is_some_and(|host| host.contains(address));
        self.freed.iter().rev().find(held).copied()
    }
}

impl Table {
    /// The block that held `address` until lately.
    pub fn earlier_block(&self, address: HostAddr) -> Option<AllocationInfo> {
        self.history.of_host(address)
    }

    /// The freed allocation that held `address` last.
    pub fn earlier_allocation(&self, address: DeviceAddr) -> Option<AllocationInfo> {
        self.history.of_device(address)
    }

    /// The copy back that left a host pointer aimed into `allocation`.
    pub fn leak_into(&self, allocation: &AllocationInfo) -> Option<(PointerInfo, Site)> {
        let aimed = |(pointer, _): &&(PointerInfo, Site)| {
            allocation.device.contains(pointer.device_target())
        };
        self.history.leaked.iter().rev().find(aimed).copied()
    }
}
