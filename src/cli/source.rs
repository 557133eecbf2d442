//! Compiles the source file that `offmap run` was given.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::mem::MaybeUninit;
use std::path::Path;

use rustix::fs::MemfdFlags;

use super::Failure;
use super::compiler::{self, Flavour};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    C,
    Cpp,
    Fortran,
}

impl Language {
    /// The language that GCC infers from a file's name.
    pub fn of(file: &Path) -> Option<Self> {
        match file.extension()?.to_str()? {
            "c" => Some(Self::C),
            "cc" | "cp" | "cxx" | "cpp" | "CPP" | "c++" | "C" => Some(Self::Cpp),
            other => ["f", "for", "ftn", "fpp", "f90", "f95", "f03", "f08"]
                .contains(&other.to_ascii_lowercase().as_str())
                .then_some(Self::Fortran),
        }
    }

    /// The usual compiler, and the variables by which `make` names another and its flags.
    fn toolchain(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::C => ("gcc", "CC", "CFLAGS"),
            Self::Cpp => ("g++", "CXX", "CXXFLAGS"),
            Self::Fortran => ("gfortran", "FC", "FFLAGS"),
        }
    }
}

/// Builds a program in a file that has no name, so that nothing is left however it ends.
pub(super) fn compile(
    source: &Path,
    language: Language,
    flavour: Flavour,
    library: &[u8],
) -> Result<File, Failure> {
    let text = fs::read(source).map_err(|error| Failure::io("read", source, error))?;
    let words = command_line(source, &String::from_utf8_lossy(&text), language);
    let mut command = compiler::command(&words, flavour, library)?;

    let scratch = tempfile::tempdir()
        .map_err(|error| Failure::io("create a folder in", env::temp_dir(), error))?;
    let program = scratch.path().join("program");
    command.arg("-o").arg(&program).stdin(std::process::Stdio::null());
    if language == Language::Fortran {
        command.arg("-J").arg(scratch.path());
    }
    let mut child = command.spawn().map_err(|error| match Failure::to_start(&command, error) {
        Failure::NotFound(missing) => Failure::NotFound(format!(
            "{missing}, which `{}` needs; install it, or name another GCC in {}",
            source.display(),
            language.toolchain().1
        )),
        other => other,
    })?;
    let held_signals = HeldSignals::new();
    let outcome = match child.wait() {
        Ok(status) if status.success() => {
            into_memory(&program, source).map_err(|error| Failure::io("load", &program, error))
        }
        _ => Err(Failure::Other(format!("`{}` did not compile", source.display()))),
    };
    drop((scratch, held_signals));
    outcome
}

fn command_line(source: &Path, text: &str, language: Language) -> Vec<OsString> {
    let words_of = |variable| -> Vec<OsString> {
        env::var(variable).unwrap_or_default().split_whitespace().map(Into::into).collect()
    };
    let (usual_compiler, compiler_variable, flags_variable) = language.toolchain();
    let mut words = words_of(compiler_variable);
    if words.is_empty() {
        words.push(usual_compiler.into());
    }
    words.extend(["CPPFLAGS", flags_variable, "LDFLAGS"].into_iter().flat_map(words_of));
    if !words.iter().any(|word| word == "-fopenacc" || word == "-fopenmp") {
        words.extend(model_flags(text).iter().map(Into::into));
    }
    let looks_like_flag = matches!(source.as_os_str().as_encoded_bytes(), [b'-' | b'@', ..]);
    words.push(if looks_like_flag { Path::new(".").join(source).into() } else { source.into() });
    words.extend(words_of("LDLIBS"));
    words.extend(["-lm", "-Wl,--as-needed", "-latomic"].map(Into::into));
    words
}

/// Turns on the model that the text uses; both if it uses both, or leaves it to its headers.
fn model_flags(text: &str) -> &'static [&'static str] {
    let text = text.to_ascii_lowercase().replace([' ', '\t'], "");
    let uses = |sentinel: &str, interfaces: [&str; 2]| {
        ["pragma", "pragma(", "pragma(\"", "$"]
            .iter()
            .any(|opening| text.contains(&format!("{opening}{sentinel}")))
            || interfaces.iter().any(|interface| text.contains(interface))
    };
    match (uses("acc", ["openacc.h", "useopenacc"]), uses("omp", ["<omp.h>", "omp_lib"])) {
        (true, false) => &["-fopenacc"],
        (false, true) => &["-fopenmp"],
        _ => &["-fopenacc", "-fopenmp"],
    }
}

fn into_memory(program: &Path, source: &Path) -> io::Result<File> {
    let name = source.file_stem().unwrap_or_default();
    let mut memory = File::from(rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC)?);
    io::copy(&mut File::open(program)?, &mut memory)?;
    Ok(memory)
}

/// Puts off Ctrl-C and its kin until dropped, which leaves time to remove the scratch folder.
struct HeldSignals(libc::sigset_t);

impl HeldSignals {
    fn new() -> Self {
        let (mut held, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: `sigemptyset` and `sigprocmask` fill in the two sets before they are read.
        unsafe {
            libc::sigemptyset(held.as_mut_ptr());
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                libc::sigaddset(held.as_mut_ptr(), signal);
            }
            libc::sigprocmask(libc::SIG_BLOCK, held.as_ptr(), before.as_mut_ptr());
            Self(before.assume_init())
        }
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        // SAFETY: the set is the one that `sigprocmask` returned.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}
