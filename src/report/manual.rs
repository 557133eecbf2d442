//! The page that explains each code. Its example is a test.

use crate::code::Code;

const MANUAL: &str = include_str!("../../docs/codes.md");

pub(crate) struct Page {
    /// Markdown, without the heading.
    pub text: &'static str,
}

impl Page {
    pub fn of(code: Code) -> Self {
        let heading = format!("{code}\n");
        let section = MANUAL.split("\n## ").find_map(|section| section.strip_prefix(&heading));
        Self { text: section.unwrap_or_default().trim() }
    }

    /// The first sentence, which stands on a line of its own.
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default()
    }
}
