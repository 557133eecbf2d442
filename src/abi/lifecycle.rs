//! What happens as the program starts, forks and ends.

use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

use super::{acc_prof, check, devices, findings, hooks, watch};
use crate::code::Code;
use crate::construct::{Construct, ConstructKind, Site};
use crate::device::emulated;
use crate::error::ErrorKind;
use crate::options::{Level, Options};
use crate::snapshot::Lifetime;

static OPTIONS: LazyLock<Result<Options, String>> = LazyLock::new(Options::from_env);
static RECORDS_STACKS: AtomicBool = AtomicBool::new(false);
static FIRST_FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = construct;

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

extern "C" fn construct() {
    super::export::stop_panics(start);
}

/// Runs from our constructor, or from an offload call in a constructor that comes before ours.
pub(super) fn start() {
    hooks::prepare();
    emulated::serve_if_device(check::adopt);
    if emulated::device_number().is_some() {
        return;
    }
    FIRST_FOLDER.get_or_init(|| {
        env_logger::init_from_env(env_logger::Env::new().filter_or("OFFMAP_LOG", "off"));
        RECORDS_STACKS.store(options().stacks, Relaxed);
        // SAFETY: both handlers live as long as the process. Unlike `atexit`, `on_exit` ties nothing
        // to this library, so its handler runs after every destructor, any of which may offload.
        unsafe {
            on_exit(finish, std::ptr::null_mut());
            libc::pthread_atfork(None, None, Some(forked));
        }
        watch::start();
        std::env::current_dir().ok()
    });
}

pub(super) fn options() -> &'static Options {
    OPTIONS
        .as_ref()
        .unwrap_or_else(|reason| findings::stop_early(Code::InvalidOption.name(), reason))
}

#[inline]
pub(super) fn records_stacks() -> bool {
    RECORDS_STACKS.load(Relaxed)
}

pub(super) fn first_folder() -> Option<PathBuf> {
    FIRST_FOLDER.get().cloned().flatten()
}

extern "C" fn forked() {
    devices::disown();
    check::forked();
    watch::forked();
}

extern "C" fn finish(status: c_int, _: *mut c_void) {
    super::export::stop_panics(|| {
        let construct = Construct::new(ConstructKind::HostCode, devices::model(), Site::UNKNOWN);
        for context in devices::open_contexts() {
            findings::settle(context.finish_at_exit(), &construct, context);
            if options().levels.of(Code::StillMapped) != Level::Allow {
                let mut blocks = context.listing().blocks;
                blocks.retain(|block| block.lifetime != Lifetime::Declared);
                if !blocks.is_empty() {
                    findings::report(
                        ErrorKind::StillMapped { blocks }.into(),
                        &construct,
                        context.number(),
                    );
                }
            }
        }
        acc_prof::finish(&construct);
        check::finish();
        watch::finish();
        findings::finish(status);
    });
}
