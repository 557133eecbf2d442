//! What only a program that was built for a GPU calls: the registration of its images, and
//! OpenACC's routines for working with CUDA.

mod handles;
mod image;

use std::ffi::{c_int, c_uint};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

pub(super) use self::handles::shut_down;
use self::image::{HostTable, Registration};
use super::export::{Call, stop_panics};
use super::findings::{self, settle};
use super::{devices, lifecycle};
use crate::address::HostAddr;
use crate::construct::{Construct, ConstructKind, Model, Site};
use crate::device::cuda::Images;
use crate::error::{Error, Result};
use crate::options::DeviceKind;

/// GCC's number for the target. Images for other GPUs may lie in the same program.
const NVPTX: c_int = 5;

/// The `requires` clauses that no device of ours can meet, each with its bit.
const UNMET_REQUIREMENTS: [(usize, &str); 3] =
    [(0x20, "unified_shared_memory"), (0x80, "reverse_offload"), (0x400, "self_maps")];

static IMAGES: LazyLock<Arc<Images>> = LazyLock::new(Arc::default);
static REQUIREMENTS: AtomicUsize = AtomicUsize::new(0);

pub(super) fn images() -> Arc<Images> {
    Arc::clone(&IMAGES)
}

/// GCC records these only in an image, and only from version 13.
pub(super) fn check_requirements() -> Result<()> {
    let required = REQUIREMENTS.load(Relaxed);
    match UNMET_REQUIREMENTS.iter().find(|(bit, _)| required & bit != 0) {
        Some((_, clause)) => Err(Error::unsupported(format!("`requires {clause}`"))),
        None => Ok(()),
    }
}

/// Waits for queued regions as the program exits. The driver shuts down in an exit handler of its
/// own, so this must be called after that has started.
pub(super) fn finish_before_driver_exits() {
    extern "C" fn finish() {
        stop_panics(|| {
            let construct =
                Construct::new(ConstructKind::HostCode, devices::model(), Site::UNKNOWN);
            for context in devices::open_contexts() {
                settle(context.finish_at_exit(), &construct, context);
            }
        });
    }
    // SAFETY: the handler runs no later than this library is unloaded.
    unsafe { libc::atexit(finish) };
}

/// # Safety
/// The registration is that of a file that is loaded.
unsafe fn register(registration: Registration, target: c_int) -> Result<()> {
    // SAFETY: the caller vouches for the tables, and the file unregisters them as it is unloaded.
    unsafe {
        REQUIREMENTS.fetch_or(registration.requirements(), Relaxed);
        if target == NVPTX && lifecycle::options().device == DeviceKind::Cuda {
            IMAGES.register(HostAddr::of(registration.data), registration.decode()?);
        }
    }
    if devices::any_open() { check_requirements() } else { Ok(()) }
}

export!(
    unsafe fn GOMP_offload_register_ver(
        call: Call,
        version: c_uint,
        host: *const HostTable,
        target: c_int,
        data: *const usize,
    ) {
        lifecycle::start();
        // SAFETY: the arguments are the compiler's.
        if let Err(error) = unsafe { register(Registration::new(version, host, data), target) } {
            findings::stop(error, &call.construct(ConstructKind::HostCode, Model::OpenMp), 0);
        }
    }

    unsafe fn GOMP_offload_unregister_ver(
        call: Call,
        _version: c_uint,
        _host: *const HostTable,
        _target: c_int,
        data: *const usize,
    ) {
        let Some(image) = IMAGES.unregister(HostAddr::of(data)) else { return };
        // The file's addresses may go to other data, or to the same file with a fresh image.
        let construct = call.construct(ConstructKind::HostCode, devices::model());
        for context in devices::open_contexts() {
            for variable in &image.variables {
                context.undeclare(&construct, variable.host);
            }
        }
    }

    unsafe fn GOMP_offload_register(
        call: Call,
        host: *const HostTable,
        target: c_int,
        data: *const usize,
    ) {
        // SAFETY: the same arguments, from before they had a version.
        unsafe { GOMP_offload_register_ver(call, 0, host, target, data) }
    }

    unsafe fn GOMP_offload_unregister(
        call: Call,
        host: *const HostTable,
        target: c_int,
        data: *const usize,
    ) {
        // SAFETY: as above.
        unsafe { GOMP_offload_unregister_ver(call, 0, host, target, data) }
    }
);
