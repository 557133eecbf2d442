//! The rules, through the Rust API.

mod attach;
mod data;
mod own;
mod policy;
mod queues;
mod statics;

use std::sync::{Arc, Mutex};

use offmap::{
    Attach, Buffer, Device, DevicePtr, Result, attach, copy_in, detach, mappable, present,
};

const POISON: i32 = 0x5A5A_5A5A;

mappable! {
    struct Vector as DeviceVector {
        tag: u64,
        p: Buffer<i32>,
    }
}

/// A device that keeps the codes of its warnings, each of which a test must take.
struct Bench {
    device: Device,
    warnings: Arc<Mutex<Vec<&'static str>>>,
}

impl Bench {
    fn new() -> Result<Self> {
        let (device, warnings) = (Device::emulated()?, Arc::<Mutex<Vec<_>>>::default());
        let sink = Arc::clone(&warnings);
        device.on_warning(move |warning| sink.lock().unwrap().push(warning.code()));
        Ok(Self { device, warnings })
    }

    /// One with a structure and its target present, and the pointer between them not attached.
    fn with_vector() -> Result<(Self, Buffer<Vector>, Buffer<i32>)> {
        let (bench, a) = (Self::new()?, Buffer::from([1, 2]));
        let s = vector(&a);
        bench.enter_data((copy_in(&s), copy_in(&a)))?;
        Ok((bench, s, a))
    }

    fn take_warnings(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.warnings.lock().unwrap())
    }

    /// The structured count, and the dynamic.
    fn both_counts<T: offmap::Mappable>(&self, data: &Buffer<T>) -> (u32, u32) {
        let counts = self.counts(data);
        (counts.structured, counts.dynamic)
    }

    fn values(&self, data: &Buffer<i32>) -> Result<Vec<i32>> {
        self.target(present(data), |_, data| data.to_vec())
    }

    fn counter(&self, s: &Buffer<Vector>) -> u32 {
        self.attachment_count(&s.read()[0].p)
    }

    fn pointer(&self, s: &Buffer<Vector>) -> Result<DevicePtr<i32>> {
        self.target(present(s), |_, s| s[0].p)
    }

    fn follow(&self, s: &Buffer<Vector>) -> Result<Vec<i32>> {
        self.target(present(s), |region, s| region.read(s[0].p).to_vec())
    }

    fn holds_host_address(&self, s: &Buffer<Vector>, target: &Buffer<i32>) -> Result<bool> {
        Ok(self.pointer(s)?.address().get() == target.range().start().get())
    }
}

impl std::ops::Deref for Bench {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        assert!(std::thread::panicking() || self.take_warnings().is_empty(), "a warning is left");
    }
}

fn vector(target: &Buffer<i32>) -> Buffer<Vector> {
    Buffer::new(Vector { tag: 0, p: target.clone() })
}

fn point(s: &Buffer<Vector>, target: &Buffer<i32>) {
    s.write()[0].p = target.clone();
}

fn attach_p(s: &Buffer<Vector>) -> Attach {
    attach(s, |s| &s[0].p)
}

fn detach_p(s: &Buffer<Vector>) -> Attach {
    detach(s, |s| &s[0].p)
}

/// The code of the error, or `none`.
fn error<T>(outcome: Result<T>) -> &'static str {
    outcome.map_or_else(|error| error.code(), |_| "none")
}
