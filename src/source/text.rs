//! The program's source files, where they can still be read.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use hashbrown::HashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Language {
    #[default]
    C,
    Cpp,
    Fortran,
    /// Fortran whose columns matter.
    FixedFortran,
    Rust,
}

impl Language {
    pub fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        match extension.to_ascii_lowercase().as_str() {
            "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "tcc" => Self::Cpp,
            "f90" | "f95" | "f03" | "f08" | "f18" | "fypp" => Self::Fortran,
            "f" | "for" | "ftn" | "f77" | "fpp" => Self::FixedFortran,
            "rs" => Self::Rust,
            _ => Self::C,
        }
    }

    pub fn is_fortran(self) -> bool {
        matches!(self, Self::Fortran | Self::FixedFortran)
    }
}

#[derive(Debug)]
pub(crate) struct SourceFile {
    pub path: PathBuf,
    pub language: Language,
    pub text: String,
    line_starts: Vec<usize>,
}

impl SourceFile {
    /// The file is read once and kept for ever.
    pub fn open(path: &Path) -> Option<&'static Self> {
        type Files = HashMap<PathBuf, Option<&'static SourceFile>>;
        static FILES: LazyLock<Mutex<Files>> = LazyLock::new(Mutex::default);
        let mut files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
        *files.entry(path.to_owned()).or_insert_with(|| {
            // A program that was compiled from `/dev/stdin` must not make us wait for input.
            let bytes = path.is_file().then(|| std::fs::read(path))?.ok()?;
            Some(Self::keep(path, String::from_utf8_lossy(&bytes).into_owned()))
        })
    }

    pub(super) fn keep(path: &Path, text: String) -> &'static Self {
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1).filter(|&at| at < text.len());
        let line_starts = std::iter::once(0).chain(breaks).collect();
        let language = Language::of(path);
        Box::leak(Box::new(Self { path: path.to_owned(), language, text, line_starts }))
    }

    /// The bytes of a line, without its ending.
    pub fn line_span(&self, number: u32) -> Option<Range<usize>> {
        let start = *self.line_starts.get((number as usize).checked_sub(1)?)?;
        Some(start..start + self.text[start..].lines().next().unwrap_or_default().len())
    }

    pub fn line(&self, number: u32) -> Option<&str> {
        Some(&self.text[self.line_span(number)?])
    }

    /// The line and the column, in characters, of the byte at `offset`.
    pub fn position(&self, offset: usize) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let column = self.text[self.line_starts[line - 1]..offset].chars().count() + 1;
        (line as u32, column as u32)
    }

    /// The bytes of a line without its indentation and its comment.
    pub fn code_span(&self, number: u32) -> Option<Range<usize>> {
        let span = self.line_span(number)?;
        let code = self.text[span.clone()].trim_start();
        let start = span.end - code.len();
        Some(start..start + self.without_comment(code).trim_end().len())
    }

    /// A comment that starts the text is kept: in Fortran it may be a directive.
    fn without_comment<'a>(&self, code: &'a str) -> &'a str {
        let openers: &[&str] = if self.language.is_fortran() { &["!"] } else { &["//", "/*"] };
        let mut quote = None;
        for (at, character) in code.char_indices() {
            let rest = &code[at..];
            let runs_to_end = !rest.starts_with("/*")
                || rest.find("*/").is_none_or(|end| rest[end + 2..].trim().is_empty());
            match (quote, character) {
                (None, '"' | '\'') => quote = Some(character),
                (Some(open), _) if open == character => quote = None,
                (None, _)
                    if at > 0 && runs_to_end && openers.iter().any(|o| rest.starts_with(o)) =>
                {
                    return &code[..at];
                }
                _ => {}
            }
        }
        code
    }
}

pub(super) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Where `text` names the variable or member `path`, in any case and with any subscripts, and not
/// as a part of a longer word or as a member of something else.
pub(crate) fn find_mention(text: &str, path: &str) -> Option<Range<usize>> {
    let (text, path) = (text.to_ascii_lowercase(), path.to_ascii_lowercase());
    let variable = path.split(['[', '(']).next().filter(|variable| !variable.is_empty())?;
    text.match_indices(variable).find_map(|(start, _)| {
        let after = after_path(&text[start..], &path)?;
        let before = text[..start].trim_end_matches("this->");
        let is_member = before.ends_with(['.', '%']) || before.ends_with("->");
        let runs_on = path.ends_with(is_word_character) && after.starts_with(is_word_character);
        let is_part = is_member || runs_on || before.ends_with(is_word_character);
        (!is_part).then_some(start..text.len() - after.len())
    })
}

/// What follows `path` in `text`, if that starts with it. A section is no subscript.
fn after_path<'a>(text: &'a str, path: &str) -> Option<&'a str> {
    let Some(open) = path.find(['[', '(']) else { return text.strip_prefix(path) };
    let close = if path[open..].starts_with('[') { ']' } else { ')' };
    let (text, path) = (text.strip_prefix(&path[..=open])?, &path[open + 1..]);
    let [text_end, path_end] = [text, path].map(|rest| outside_brackets(rest, close).next());
    let is_section = text[..text_end?].contains(':');
    after_path(&text[text_end? + 1..], &path[path_end? + 1..]).filter(|_| !is_section)
}

/// The offsets of `wanted` in `text`, but not between brackets that open in it.
pub(super) fn outside_brackets(text: &str, wanted: char) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    text.char_indices().filter_map(move |(at, character)| {
        let found = (depth == 0 && character == wanted).then_some(at);
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        found
    })
}

#[cfg(test)]
mod tests {
    use super::find_mention;

    #[test]
    fn a_mention_is_a_whole_path_with_any_subscripts() {
        let text = "x = m.a + ab + rows[f(i)].a[j] + T(i,j)%U + a[0:n]";
        let spelling = |path| find_mention(text, path).map(|span| &text[span]);
        assert_eq!(spelling("rows[3].a"), Some("rows[f(i)].a"));
        assert_eq!(spelling("t(1,2)%u"), Some("T(i,j)%U"));
        assert_eq!(find_mention(text, "a"), Some(44..45));
        assert_eq!([spelling("a[0]"), spelling("b"), spelling("")], [None; 3]);
    }
}
