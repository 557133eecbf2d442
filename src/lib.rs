//! A runtime for OpenACC and OpenMP data mapping.

// Much of the crate serves only the C library, and is checked for dead code when that is built.
#![cfg_attr(not(all(feature = "capi", feature = "cli")), allow(dead_code, unused_imports))]

// Layers, lowest first. Each uses only those before it.
mod address;
mod arch;
mod code;
mod construct;
mod error;
mod event;
mod libgomp;
mod loader;
mod options;
mod policy;
mod snapshot;
mod stdio;

mod mapping;

mod device;

mod runtime;

mod profile;
mod report;
mod source;

#[cfg(feature = "capi")]
mod abi;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use address::{
    Address, AddressRange, DeviceAddr, DeviceRange, DeviceSpace, HostAddr, HostRange, HostSpace,
};
pub use construct::Site;
pub use error::{Departure, Error, ErrorKind, Fault, Result, StrayPointer};
pub use policy::PointerUpdate;
pub use snapshot::{
    AllocationInfo, BlockInfo, Counts, Lifetime, Listing, PointerInfo, PointerState,
};
