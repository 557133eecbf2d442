//! Where findings go, and in which format. The processes of one run may share a file.

mod json;
mod sarif;
pub(super) mod text;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use self::sarif::Sarif;
use super::finding::{Finding, Severity};
use crate::options::{Format, Options};

pub(super) struct Output {
    format: Format,
    /// `None` is standard error. A file is opened for each write, since the program may close
    /// any descriptor.
    path: Option<PathBuf>,
    /// What goes to a stream at the end, since only a regular file can be added to.
    document: Option<Sarif>,
}

impl Output {
    /// Creates the log file, so that a run without findings leaves a valid one.
    pub fn new(options: &Options) -> Result<Self, String> {
        let mut output =
            Self { format: options.format, path: options.log_file.clone(), document: None };
        output.write("")?;
        if output.format == Format::Sarif {
            output.document = (!output.path.as_deref().is_some_and(Path::is_file)).then(Sarif::new);
            output.update_sarif(|_| {})?;
        }
        Ok(output)
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// If the log file fails, the finding goes to standard error, so that it is not lost.
    pub fn finding(&mut self, severity: Severity, finding: &Finding) {
        let written = match self.format {
            Format::Text => self.write(&text::render(severity, finding)),
            Format::Json => self.write(&json::finding(severity, finding)),
            Format::Sarif => self.update_sarif(|sarif| sarif.add(severity, finding)),
        };
        if let Err(reason) = written {
            to_stderr(&format!("note: {reason}\n{}", text::render(severity, finding)));
        }
    }

    /// Tells the user something, without spoiling a standard error that a program reads.
    pub fn note(&mut self, note: &str) {
        match (self.format, &self.path, &mut self.document) {
            (Format::Json, None, _) => to_stderr(&json::note(note)),
            (Format::Sarif, None, Some(document)) => document.notify(note),
            _ => to_stderr(&format!("note: {note}\n")),
        }
    }

    pub fn finish(&self) {
        if let Some(Err(reason)) = self.document.as_ref().map(|it| self.write(&it.to_string())) {
            to_stderr(&format!("note: {reason}\n"));
        }
    }

    fn update_sarif(&mut self, change: impl FnOnce(&mut Sarif)) -> Result<(), String> {
        match (&mut self.document, &self.path) {
            (Some(document), _) => change(document),
            (None, Some(path)) => update_file(path, |text| {
                let mut sarif = Sarif::parse(text).ok_or_else(|| {
                    format!(
                        "{} holds something other than offmap's SARIF; remove it",
                        path.display()
                    )
                })?;
                change(&mut sarif);
                Ok(sarif.to_string())
            })?,
            (None, None) => {}
        }
        Ok(())
    }

    /// Makes one write, so that what several processes print does not interleave.
    fn write(&self, text: &str) -> Result<(), String> {
        let Some(path) = &self.path else {
            to_stderr(text);
            return Ok(());
        };
        let file = File::options().create(true).append(true).open(path);
        file.and_then(|mut file| file.write_all(plain(text).as_bytes()))
            .map_err(|error| cannot_write(path, &error))
    }
}

fn to_stderr(text: &str) {
    let has_colour = anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never;
    let text = if has_colour { text.to_owned() } else { plain(text) };
    // There is nowhere left to say that this failed.
    let _ = io::stderr().write_all(text.as_bytes());
}

pub(super) fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}

/// Replaces the text of a file that other processes update too. It is never seen half written,
/// even when `mpirun` kills this rank because another has failed.
pub(super) fn update_file(
    path: &Path,
    change: impl FnOnce(&str) -> Result<String, String>,
) -> Result<(), String> {
    let failed = |error| cannot_write(path, &error);
    let mut locked = lock(path).map_err(failed)?;
    let mut old = String::new();
    locked.read_to_string(&mut old).map_err(failed)?;
    let new = change(&old)?;
    if new == old {
        return Ok(());
    }
    let target = path.canonicalize().map_err(failed)?;
    let draft = target.with_added_extension("offmap-new");
    fs::write(&draft, new).and_then(|()| fs::rename(&draft, target)).map_err(failed)
}

fn lock(path: &Path) -> io::Result<File> {
    loop {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        file.lock()?;
        // The process that held the lock may have put a new file in this one's place.
        if file.metadata()?.ino() == path.metadata()?.ino() {
            return Ok(file);
        }
    }
}

/// `path`, relative to the Git repository that holds it, or else to the working directory.
pub(super) fn repository_path(path: &Path) -> &Path {
    let root = |is_git: fn(&Path) -> bool| path.ancestors().find(|up| is_git(&up.join(".git")));
    // A submodule's `.git` is a file, and the repository that matters lies above it.
    let root = root(Path::is_dir).or_else(|| root(Path::is_file)).map(Path::to_owned);
    let root = root.or_else(|| std::env::current_dir().ok()).unwrap_or_default();
    path.strip_prefix(root).unwrap_or(path)
}
