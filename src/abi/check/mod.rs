//! What a program that `offmap cc --check` built calls, and the process's one checker.
//!
//! The link renames each call to `__wrap_NAME`, so no other program ever reaches these functions, and
//! one that uses the real ThreadSanitizer keeps it.

mod access;
mod atomics;
mod routines;
mod verdicts;

use std::any::Any;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Arc, OnceLock};

use super::{devices, findings, lifecycle};
use crate::address::HostRange;
use crate::check::{Checker, Shadow};
use crate::device::emulated::{Annex, Emulated, Judge};
use crate::error::Result;
use crate::options::DeviceKind;
use crate::runtime::Context;

const NOT_BUILT_FOR_IT: &str = "this program was not built with `offmap cc --check`, so its loads \
    and stores are not checked; rebuild it so, or give `offmap run --check` its source file";
const LOADED_LATE: &str = "code that was built for `--check` was loaded after the device had \
    started, so its loads and stores are not checked; run with `--check`";
const EXHAUSTED: &str = "some loads and stores were not checked, because a limit on address space \
    or file size left too little room for their shadow";

static IS_INSTRUMENTED: AtomicBool = AtomicBool::new(false);
/// Only the host has one.
static CHECKER: OnceLock<Arc<Checker>> = OnceLock::new();
/// This process's own.
static SHADOW: AtomicPtr<u8> = AtomicPtr::new(std::ptr::null_mut());

#[inline(always)]
fn shadow() -> Option<Shadow> {
    // SAFETY: only the start of a shadow is stored.
    NonNull::new(SHADOW.load(Acquire)).map(|start| unsafe { Shadow::at(start) })
}

#[inline]
fn checker() -> Option<&'static Checker> {
    shadow().and(CHECKER.get()).map(Arc::as_ref)
}

/// Each instrumented module calls this before its other constructors.
#[unsafe(export_name = "__wrap___tsan_init")]
extern "C" fn instrumented() {
    IS_INSTRUMENTED.store(true, Relaxed);
    if devices::any_open()
        && checker().is_none()
        && lifecycle::options().device == DeviceKind::Emulated
    {
        super::export::stop_panics(|| findings::note(LOADED_LATE));
    }
}

/// Whether any loads and stores are checked.
pub(super) fn is_on() -> bool {
    IS_INSTRUMENTED.load(Relaxed) && CHECKER.get().is_some()
}

/// What answers the questions of a device that opens now. `None` if it is not to be checked.
pub(super) fn judge() -> Option<Judge> {
    let is_wanted = IS_INSTRUMENTED.load(Relaxed) || lifecycle::options().check;
    is_wanted.then_some(verdicts::answer_device)
}

/// Starts to check a device that is opening, if it was given a [`judge`].
pub(super) fn connect(context: &Context) -> Result<()> {
    let device = (&**context.device() as &dyn Any).downcast_ref();
    let Some(view) = device.and_then(Emulated::view) else { return Ok(()) };
    if !IS_INSTRUMENTED.load(Relaxed) {
        findings::note(NOT_BUILT_FOR_IT);
    }
    let checker = match CHECKER.get() {
        Some(checker) => checker,
        None => {
            let checker = Checker::new(view.annex.len, &super::program::Program)?;
            CHECKER.get_or_init(|| Arc::new(checker))
        }
    };
    checker.add_device(context.number(), view);
    context.add_observer(Arc::clone(checker) as _);
    SHADOW.store(checker.host_shadow().start().as_ptr(), Release);
    Ok(())
}

/// In a device's process, the annex is the shadow.
pub(super) fn adopt(annex: Annex) {
    if annex.len >= Shadow::LEAST_SIZE {
        SHADOW.store(annex.start.as_ptr(), Release);
    }
}

/// The devices stay the parent's, and so does the checker.
pub(super) fn forked() {
    SHADOW.store(std::ptr::null_mut(), Relaxed);
}

#[inline]
pub(super) fn host_freed(range: HostRange) {
    if let Some(checker) = checker() {
        checker.host_freed(range);
    }
}

pub(super) fn finish() {
    if checker().is_some_and(Checker::is_exhausted) {
        findings::note(EXHAUSTED);
    }
}
