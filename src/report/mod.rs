//! Turns errors into findings, and prints them.

use crate::construct::Construct;
use crate::error::Error;
use crate::options::{Level, Options};

/// What the program does after a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Verdict {
    Continue,
    Stop,
}

/// Whether the program could go on after an error, given `--keep-going` or a suppression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Survival {
    Possible,
    Impossible,
}

pub(crate) struct Reporter {
    options: Options,
}

impl Reporter {
    pub fn new(options: &Options) -> Result<Self, String> {
        Ok(Self { options: options.clone() })
    }

    /// Reports `error`, on the thread that ran `construct`.
    pub fn report(
        &self,
        error: &Error,
        _construct: &Construct,
        _device: usize,
        survival: Survival,
    ) -> Verdict {
        match (self.options.levels.of(error.kind().code()), survival) {
            (Level::Allow, Survival::Possible) => Verdict::Continue,
            (Level::Warn, Survival::Possible) => {
                eprintln!("warning[{}]: {error}", error.code());
                Verdict::Continue
            }
            _ => {
                eprintln!("error[{}]: {error}", error.code());
                Verdict::Stop
            }
        }
    }

    /// Says something that is no finding, once.
    pub fn note(&self, text: &str) {
        eprintln!("note: {text}");
    }

    /// Completes the output. `Stop` means that the program must end with a non-zero status.
    pub fn finish(&self) -> Verdict {
        Verdict::Continue
    }
}
