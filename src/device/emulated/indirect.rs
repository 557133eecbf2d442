//! Functions that OpenMP declares `indirect`: a region may call them through their host addresses.
//!
//! On a GPU the compiler looks up each such call. The host's version of a region just jumps, so the
//! device lets it fault, and resumes at its own copy of the function.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

static ON_DEVICE: RwLock<BTreeMap<usize, usize>> = RwLock::new(BTreeMap::new());

/// Each pair is a function's address on the host and on the device.
pub(super) fn register(pairs: &[[usize; 2]]) {
    let mut on_device = ON_DEVICE.write().unwrap_or_else(PoisonError::into_inner);
    on_device.extend(pairs.iter().map(|&[host, device]| (host, device)));
}

/// A fault handler may call this: a thread that runs a region never holds the lock.
pub(super) fn translate(host: usize) -> Option<usize> {
    ON_DEVICE.read().unwrap_or_else(PoisonError::into_inner).get(&host).copied()
}
