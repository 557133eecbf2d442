//! The directives that both models have, from GCC's map list to the runtime.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use super::findings::{report, settle};
use super::maps::{Clauses, MapList};
use crate::address::HostAddr;
use crate::construct::{Construct, ConstructKind, Site};
use crate::error::{Error, ErrorKind, Result};
use crate::event::Geometry;
use crate::mapping::{Clause, Copying, Presence, Scope};
use crate::runtime::{Body, Context};

/// A data region. One that runs on the host has no device, but still gets its end.
struct OpenRegion {
    construct: Construct,
    held: Option<(&'static Context, Scope)>,
    exposes_addresses: bool,
}

thread_local! {
    /// Never dropped, since exit handlers run after a thread's destructors and may offload.
    static OPEN_REGIONS: ManuallyDrop<RefCell<Vec<OpenRegion>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// The innermost `host_data` or `use_device_ptr` construct that is open on this thread.
pub(super) fn innermost_exposure() -> Option<Site> {
    OPEN_REGIONS.with(|open| {
        Some(open.borrow().iter().rfind(|region| region.exposes_addresses)?.construct.site)
    })
}

pub(super) fn is_in_data_region() -> bool {
    OPEN_REGIONS.with(|open| open.borrow().iter().any(|region| region.held.is_some()))
}

/// An `enter data`, an `exit data` or an `update`.
///
/// # Safety
/// The list is the compiler's, for this construct.
#[inline(always)]
pub(super) unsafe fn move_data(context: &Context, construct: &Construct, maps: MapList<'_>) {
    // SAFETY: the program answers for the memory that the list names.
    let outcome = unsafe {
        // One entry is the usual case, and gets code of its own with no loops.
        if let Some(data) = maps.only_data(construct) {
            apply(context, construct, &[Clause::Data(data)])
        } else {
            let mut clauses = Clauses::new();
            match maps.decode(construct, &mut clauses) {
                Ok(()) => apply(context, construct, &clauses),
                failure => failure,
            }
        }
    };
    settle(outcome, construct, context);
}

/// # Safety
/// The program answers for the memory that the clauses name.
#[inline(always)]
unsafe fn apply(context: &Context, construct: &Construct, clauses: &[Clause]) -> Result<()> {
    // SAFETY: the caller's contract is the same.
    unsafe {
        match construct.kind {
            ConstructKind::EnterData => context.enter(construct, clauses).map(drop),
            ConstructKind::ExitData => context.exit(construct, clauses),
            _ => context.update(construct, clauses),
        }
    }
}

/// Either end of the scope of OpenACC's `declare`. No exit follows a `present` clause, so that is
/// only checked.
///
/// # Safety
/// The list is the compiler's, for this construct.
pub(super) unsafe fn declare(context: &Context, construct: &Construct, maps: MapList<'_>) {
    // SAFETY: the program answers for the memory that the list names.
    unsafe {
        if construct.kind == ConstructKind::ExitData {
            return move_data(context, construct, maps);
        }
        let mut clauses = Clauses::new();
        let outcome = maps.decode(construct, &mut clauses).and_then(|()| {
            let is_check = |clause: &Clause| matches!(clause, Clause::Data(data) if data.presence == Presence::Required);
            let (checks, entries): (Vec<_>, Vec<_>) = clauses.into_iter().partition(is_check);
            if !checks.is_empty() {
                context.end(construct, context.begin(construct, &checks)?)?;
            }
            context.enter(construct, &entries)
        });
        settle(outcome, construct, context);
    }
}

/// # Safety
/// The list is the compiler's, for this construct.
pub(super) unsafe fn begin_region(
    context: Option<&'static Context>,
    construct: &Construct,
    maps: MapList<'_>,
) {
    let mut clauses = Clauses::new();
    // SAFETY: the program answers for the memory that the list names.
    let held = context.and_then(|context| unsafe {
        settle(maps.decode(construct, &mut clauses), construct, context)?;
        let scope = surviving(context, construct, &mut clauses, |clauses| {
            context.begin(construct, clauses)
        })?;
        for (index, clause) in clauses.iter().enumerate().take(maps.len()) {
            if let Clause::UseDevice { .. } = clause {
                maps.write_back(index, scope.words[index]);
            }
        }
        Some((context, scope))
    });
    let exposes_addresses = clauses.iter().any(|clause| matches!(clause, Clause::UseDevice { .. }));
    OPEN_REGIONS.with(|open| {
        open.borrow_mut().push(OpenRegion { construct: *construct, held, exposes_addresses })
    });
}

/// The end counts as the directive that began the region, which is where its clauses are.
pub(super) fn end_region(call: &Construct) {
    let Some(region) = OPEN_REGIONS.with(|open| open.borrow_mut().pop()) else {
        return report(
            Error::invalid("a data region ends that this thread has not begun"),
            call,
            0,
        );
    };
    let construct = Construct { kind: ConstructKind::DataEnd, ..region.construct };
    // After a `fork` the device is not ours.
    if let Some((context, scope)) = region.held.filter(|_| !super::devices::is_disowned()) {
        settle(context.end(&construct, scope), &construct, context);
    }
}

/// # Safety
/// The list is the compiler's, for this construct, and `entry` is its region.
#[inline]
pub(super) unsafe fn compute(
    context: &Context,
    construct: &Construct,
    maps: MapList<'_>,
    entry: HostAddr,
    geometry: Geometry,
) {
    let mut clauses = Clauses::new();
    // SAFETY: the program answers for the memory that the list names.
    unsafe {
        let Some(()) = settle(maps.decode(construct, &mut clauses), construct, context) else {
            return;
        };
        surviving(context, construct, &mut clauses, |clauses| {
            context.compute(construct, clauses, Body::Function { entry, geometry })
        });
    }
}

/// Runs a structured construct. If the program is to survive absent data, that data is copied in
/// and out instead, so that the run goes on to its next mistake with the right values.
#[inline]
fn surviving<T>(
    context: &Context,
    construct: &Construct,
    clauses: &mut [Clause],
    attempt: impl Fn(&[Clause]) -> Result<T>,
) -> Option<T> {
    loop {
        let error = match attempt(clauses) {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let absent = match *error.kind() {
            ErrorKind::NotPresent { range, .. } => Some(range),
            _ => None,
        };
        report(error, construct, context.number());
        let data = clauses.iter_mut().find_map(|clause| match clause {
            Clause::Data(data)
                if Some(data.range) == absent && data.presence == Presence::Required =>
            {
                Some(data)
            }
            _ => None,
        })?;
        *data =
            data.presence(Presence::Any).copy_in(Copying::WithBlock).copy_out(Copying::WithBlock);
    }
}
