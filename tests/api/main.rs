//! The Rust API and `offmap.h`, as their users see them.

#[path = "../support/mod.rs"]
#[macro_use]
mod support;

mod c;
mod deep;
mod device_pointers;
mod findings;
mod header;
mod persistent;
mod queues;
mod soundness;

use std::sync::{Arc, Mutex};

use offmap::{Device, Result};

/// A device on which a warning fails the test.
fn device() -> Device {
    let device = Device::emulated().unwrap();
    device.on_warning(|warning| panic!("{warning:?}"));
    device
}

/// Collects the codes of the device's warnings.
fn warnings(device: &Device) -> Arc<Mutex<Vec<&'static str>>> {
    let codes = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&codes);
    device.on_warning(move |warning| sink.lock().unwrap().push(warning.code()));
    codes
}

#[track_caller]
fn code<T>(outcome: Result<T>) -> &'static str {
    outcome.err().expect("an error").code()
}

#[track_caller]
fn assert_empty(device: &Device) {
    assert_eq!(device.listing().to_string(), "");
    assert_eq!(device.memory_in_use(), 0);
}
