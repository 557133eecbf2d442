//! Turns errors into findings, and ends the program when one says so.

use std::ffi::c_int;
use std::io::Write;
use std::sync::{Mutex, OnceLock};

use super::{constructs, devices, lifecycle, watch};
use crate::code::Code;
use crate::construct::{Construct, ConstructKind};
use crate::error::{Departure, Error, ErrorKind, Result};
use crate::event::WarningSink;
use crate::profile::{Recorders, Table};
use crate::report::{Reporter, Survival, Verdict};
use crate::runtime::Context;
use crate::stdio;

const FAILURE: c_int = 1;

/// Made at first use: most processes that the library is preloaded into never offload.
static OUTPUTS: OnceLock<(Reporter, Recorders)> = OnceLock::new();

fn outputs() -> &'static (Reporter, Recorders) {
    OUTPUTS.get_or_init(|| {
        let options = lifecycle::options();
        let outputs =
            Reporter::new(options).and_then(|reporter| Ok((reporter, Recorders::new(options)?)));
        outputs.unwrap_or_else(|reason| stop_early(Code::InvalidOption.name(), &reason))
    })
}

pub(super) fn reporter() -> &'static Reporter {
    &outputs().0
}

pub(super) fn recorders() -> &'static Recorders {
    &outputs().1
}

pub(super) fn note(text: &str) {
    stdio::flush_stdout();
    reporter().note(text);
}

pub(super) struct Warnings;

impl WarningSink for Warnings {
    fn warn(&self, warning: &Error, construct: &Construct, device: usize) {
        survive(warning.clone(), construct, device);
    }
}

/// The value, or `None` after an error that the program is to survive.
#[inline]
pub(super) fn settle<T>(result: Result<T>, construct: &Construct, context: &Context) -> Option<T> {
    result.map_err(|error| report(error, construct, context.number())).ok()
}

/// Returns if the program is to go on without the construct, which has changed nothing.
#[cold]
pub(super) fn report(error: Error, construct: &Construct, device: usize) {
    let survival = match error.kind() {
        // The region is run with a copy of its own.
        ErrorKind::NotPresent { .. } => Survival::Possible,
        ErrorKind::OutOfMemory { .. }
        | ErrorKind::DeviceUnavailable { .. }
        | ErrorKind::Unsupported { .. }
        | ErrorKind::DevicePointerOnHost { .. } => Survival::Impossible,
        _ if construct.kind == ConstructKind::Compute || has_stopped_a_region(&error) => {
            Survival::Impossible
        }
        _ => Survival::Possible,
    };
    judge(error, construct, device, survival);
}

/// A queued region's fault surfaces in whichever construct waits for it.
fn has_stopped_a_region(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::HostPointerOnDevice { .. }
            | ErrorKind::UnattachedPointer { .. }
            | ErrorKind::UninitializedPointer { .. }
            | ErrorKind::UnsetPointer { .. }
            | ErrorKind::DeviceCrash { .. }
            | ErrorKind::DeviceExit { .. }
            | ErrorKind::UseAfterFree { fault: Some(_), .. }
            | ErrorKind::OutOfBounds { fault: Some(_), .. }
    )
}

/// Reports a warning, or an error that the caller has a way to go on after.
#[cold]
pub(super) fn survive(error: impl Into<Error>, construct: &Construct, device: usize) {
    judge(error.into(), construct, device, Survival::Possible);
}

#[cold]
pub(super) fn stop(error: Error, construct: &Construct, device: usize) -> ! {
    judge(error, construct, device, Survival::Impossible);
    exit(FAILURE)
}

#[cold]
fn judge(mut error: Error, construct: &Construct, device: usize, survival: Survival) {
    match error.kind_mut() {
        ErrorKind::DeviceAddressMapped { exposed_at, .. }
        | ErrorKind::DevicePointerOnHost { exposed_at, .. }
        | ErrorKind::Portability { departure: Departure::DeviceAddressKept { exposed_at, .. } } => {
            *exposed_at = constructs::innermost_exposure();
        }
        ErrorKind::NotPresent { range, elsewhere, .. } => {
            let mut others = devices::open_contexts().filter(|other| other.number() != device);
            *elsewhere = others
                .find_map(|other| Some((other.number(), other.find(construct, *range).ok()??)));
        }
        _ => {}
    }
    stdio::flush_stdout();
    let verdict = reporter().report(&error, construct, device, survival);
    match *error.kind() {
        ErrorKind::DeviceExit { status } => exit(status),
        _ => obey(verdict),
    }
}

/// Does what the reporter has decided of a finding. No device's lock may be held.
pub(super) fn obey(verdict: Verdict) {
    match verdict {
        Verdict::Continue => recorders().note_findings(tables, reporter()),
        Verdict::Stop => exit(FAILURE),
    }
}

fn tables() -> Vec<Table<'static>> {
    let table = |context: &'static Context| Table {
        device: context.number(),
        listing: context.listing(),
        memory: context,
    };
    devices::open_contexts().map(table).collect()
}

/// Completes every output as the program exits with `status`, which a finding may overrule.
pub(super) fn finish(status: c_int) {
    let has_output = OUTPUTS.get().is_some();
    if has_output && !devices::is_disowned() && close(tables) == Verdict::Stop && status == 0 {
        exit_at_once(FAILURE);
    }
}

/// The program's exit handlers do not run: they would offload, on a device that has failed.
fn exit(status: c_int) -> ! {
    exit_with(status, tables)
}

/// For a fault inside a copy, which has left a device locked.
pub(super) fn stop_while_locked(error: &Error, construct: &Construct) -> ! {
    stdio::flush_stdout();
    let _ = reporter().report(error, construct, 0, Survival::Impossible);
    exit_with(FAILURE, Vec::new)
}

fn exit_with(status: c_int, tables: fn() -> Vec<Table<'static>>) -> ! {
    // Of several threads that fail, one ends the program.
    static EXITING: Mutex<()> = Mutex::new(());
    let _alone = EXITING.lock();
    let has_failed = close(tables) == Verdict::Stop;
    exit_at_once(if has_failed && status == 0 { FAILURE } else { status })
}

fn close(tables: fn() -> Vec<Table<'static>>) -> Verdict {
    stdio::flush_stdout();
    if super::check::is_on() {
        recorders().note_checked_accesses();
    }
    recorders().finish(tables, reporter());
    devices::open_contexts().for_each(|context| context.device().stop());
    reporter().finish()
}

/// For a failure that leaves no reporter to use.
#[cold]
pub(super) fn stop_early(code: &str, reason: &str) -> ! {
    stdio::flush_stdout();
    // There is nowhere else to say it.
    let _ = writeln!(std::io::stderr(), "error[{code}]: {reason}");
    exit_at_once(FAILURE)
}

fn exit_at_once(status: c_int) -> ! {
    stdio::flush_all();
    watch::exit(status)
}
