//! The process's devices, each opened at its first use.

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::{acc_prof, check, findings, host_fault, lifecycle, watch};
use crate::code::Code;
use crate::construct::{Construct, ConstructKind, Model};
use crate::device::emulated::{self, MOST_DEVICES};
use crate::device::{Backend, cuda};
use crate::error::{Error, Result};
use crate::options::{DeviceKind, Level};
use crate::runtime::{Context, Settings};

static CONTEXTS: [AtomicPtr<Context>; MOST_DEVICES] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; _];
/// One more than the highest number that is open.
static OPEN_BELOW: AtomicUsize = AtomicUsize::new(0);
static OPENING: Mutex<()> = Mutex::new(());
/// Set in a child that was forked after a device had opened.
static DISOWNED: AtomicBool = AtomicBool::new(false);
static MODEL: OnceLock<Model> = OnceLock::new();

/// How many devices there are.
#[inline]
pub(super) fn count(construct: &Construct) -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    COUNT.get().copied().unwrap_or_else(|| {
        lifecycle::start();
        watch::offload_seen();
        let options = lifecycle::options();
        let count = match options.device {
            DeviceKind::Emulated => options.devices.unwrap_or(1),
            DeviceKind::Cuda => {
                let found =
                    cuda::probe().unwrap_or_else(|error| findings::stop(error, construct, 0));
                options.devices.map_or(found, |most| most.min(found))
            }
        };
        *COUNT.get_or_init(|| count.min(MOST_DEVICES))
    })
}

/// The device of this number, which is less than the [`count`]. `None` where constructs can only
/// run in place, as in the device process itself.
#[inline]
pub(super) fn context(number: usize, construct: &Construct) -> Option<&'static Context> {
    if_open(number).or_else(|| open(number, construct))
}

#[inline]
pub(super) fn if_open(number: usize) -> Option<&'static Context> {
    // SAFETY: only leaked contexts are stored.
    unsafe { CONTEXTS.get(number)?.load(Ordering::Acquire).as_ref() }
}

#[inline]
pub(super) fn any_open() -> bool {
    OPEN_BELOW.load(Ordering::Relaxed) > 0
}

#[inline]
pub(super) fn open_contexts() -> impl Iterator<Item = &'static Context> {
    (0..OPEN_BELOW.load(Ordering::Relaxed)).filter_map(if_open)
}

/// The model that the program first offloaded in, for findings that no construct raised.
pub(super) fn model() -> Model {
    MODEL.get().copied().unwrap_or(Model::OpenAcc)
}

pub(super) fn is_disowned() -> bool {
    DISOWNED.load(Ordering::Relaxed)
}

/// The devices stay the parent's. It only stores, since it runs straight after a `fork`.
pub(super) fn disown() {
    if OPEN_BELOW.swap(0, Ordering::Relaxed) > 0 {
        DISOWNED.store(true, Ordering::Relaxed);
        CONTEXTS.iter().for_each(|slot| slot.store(std::ptr::null_mut(), Ordering::Relaxed));
    }
}

#[cold]
fn open(number: usize, construct: &Construct) -> Option<&'static Context> {
    lifecycle::start();
    // A child's exit handlers may tidy up what its parent mapped.
    if emulated::device_number().is_some()
        || (is_disowned() && construct.kind == ConstructKind::ExitData)
    {
        return None;
    }
    Some(
        try_open(number, construct.model)
            .unwrap_or_else(|error| findings::stop(error, construct, number)),
    )
}

fn try_open(number: usize, model: Model) -> Result<&'static Context> {
    if is_disowned() {
        return Err(Error::unsupported(
            "offloading in a child that was forked after its parent had used a device",
        ));
    }
    let _alone = OPENING.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(context) = if_open(number) {
        return Ok(context);
    }
    watch::offload_seen();
    MODEL.get_or_init(|| model);
    let options = lifecycle::options();
    let observers = findings::recorders().observers();
    let settings = Settings {
        policy: options.pointer_update,
        warnings: Arc::new(findings::Warnings),
        outlives_faults: false,
        host: Some(&super::program::Program),
        audit_pointers: options.levels.of(Code::PointerChanged) != Level::Allow,
    };
    let backend = acc_prof::instrument(backend(number)?);
    let context = Box::leak(Box::new(Context::new(number, backend, settings)));
    observers.into_iter().for_each(|observer| context.add_observer(observer));
    check::connect(context)?;
    host_fault::install();
    CONTEXTS[number].store(context, Ordering::Release);
    OPEN_BELOW.fetch_max(number + 1, Ordering::Relaxed);
    let context = if_open(number).expect("it was just stored");
    acc_prof::connect(Some(context));
    Ok(context)
}

fn backend(number: usize) -> Result<Backend> {
    super::cuda::check_requirements()?;
    let options = lifecycle::options();
    let judge = check::judge();
    match options.device {
        DeviceKind::Emulated => emulated::open(emulated::Settings {
            number,
            capacity: options.memory,
            red_zone: judge.map_or(0, |_| crate::check::RED_ZONE),
            visible_on_host: options.levels.of(Code::DevicePointerOnHost) == Level::Allow,
            process: Some(emulated::ProcessSettings {
                folder: lifecycle::first_folder(),
                note: findings::note,
                awaits_debugger: options.wait_for_debugger,
                judge,
            }),
        }),
        DeviceKind::Cuda => cuda::open(number, options.memory, super::cuda::images())
            .inspect(|_| super::cuda::finish_before_driver_exits()),
    }
}
