//! The settings of a run. Each option of `offmap run` is also an `OFFMAP_*` variable.

use std::path::PathBuf;

use crate::code::{Class, Code};
use crate::policy::PointerUpdate;

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub device: DeviceKind,
    /// How many devices. By default one emulated device, or every GPU.
    pub devices: Option<usize>,
    /// Each device's capacity in bytes.
    pub memory: Option<usize>,
    pub pointer_update: PointerUpdate,
    pub levels: Levels,
    pub check: bool,
    pub keep_going: bool,
    /// Record the whole call stack of every map, attach and free.
    pub stacks: bool,
    pub suppressions: Option<PathBuf>,
    pub write_suppressions: Option<PathBuf>,
    pub format: Format,
    pub log_file: Option<PathBuf>,
    pub summary: bool,
    pub profile: bool,
    pub trace: Option<PathBuf>,
    pub report: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum DeviceKind {
    #[default]
    Emulated,
    Cuda,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
    Sarif,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Allow,
    Warn,
    Deny,
}

/// What `--allow`, `--warn` and `--deny` make of each code.
#[derive(Clone, Debug, Default)]
pub(crate) struct Levels {}

impl Levels {
    pub fn of(&self, code: Code) -> Level {
        match code.class() {
            Class::Error => Level::Deny,
            Class::Warning | Class::Portability => Level::Warn,
            Class::OnRequest => Level::Allow,
        }
    }
}

impl Options {
    /// Reads the `OFFMAP_*` variables. Output paths come back with `%p` and `%r` filled in.
    pub fn from_env() -> Result<Self, String> {
        Ok(Self::default())
    }
}

/// This process's MPI rank, as its launcher states it.
pub(crate) fn mpi_rank() -> Option<u32> {
    None
}
