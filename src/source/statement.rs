//! What the plain text of a statement tells. It is enough for a fix to reuse the user's words.

use std::ops::RangeInclusive;

use super::directive::Directive;
use super::text::{SourceFile, find_mention, is_word_character, outside_brackets};

impl SourceFile {
    /// A line without its indentation and its comment.
    pub fn code(&self, number: u32) -> Option<&str> {
        Some(&self.text[self.code_span(number)?])
    }

    /// The arguments of the call on a line, if its name starts with one of `prefixes`.
    pub fn arguments(&self, number: u32, prefixes: &[&str]) -> Option<Vec<&str>> {
        let code = self.code(number)?;
        let (open, _) = code.match_indices('(').find(|&(at, _)| {
            let callee = code[..at].trim_end().rsplit(|c| !is_word_character(c)).next();
            let callee = callee.unwrap_or_default().to_ascii_lowercase();
            prefixes.iter().any(|prefix| callee.starts_with(prefix))
        })?;
        let list = &code[open + 1..];
        let list = &list[..outside_brackets(list, ')').next()?];
        let mut start = 0;
        let ends = outside_brackets(list, ',').chain([list.len()]);
        Some(ends.map(|end| list[std::mem::replace(&mut start, end + 1)..end].trim()).collect())
    }

    /// The pointers whose memory a line frees.
    pub fn freed_by(&self, number: u32) -> Vec<&str> {
        let deleted = || {
            let operand = self.code(number)?.strip_prefix("delete")?.strip_suffix(';')?;
            let is_keyword = !operand.starts_with(is_word_character);
            is_keyword.then(|| vec![operand.trim_start_matches([' ', '[', ']'])])
        };
        let mut freed = (self.arguments(number, &["deallocate"]))
            .or_else(|| Some(self.arguments(number, &["free", "realloc", "munmap"])?[..1].to_vec()))
            .or_else(deleted)
            .unwrap_or_default();
        freed.retain(|argument| !argument.contains('='));
        freed
    }

    /// Whether a line gives the pointer `path` a new value.
    pub fn assigns(&self, number: u32, path: &str) -> bool {
        let is_target = |statement: &str| {
            let mention = find_mention(statement, path);
            let rest = mention.map_or("", |span| statement[span.end..].trim_start());
            if self.language.is_fortran() {
                rest.starts_with("=>")
            } else {
                rest.starts_with('=') && !rest.starts_with("==")
            }
        };
        let swapped = self.arguments(number, &["swap", "move_alloc"]).unwrap_or_default();
        swapped.iter().any(|argument| argument.eq_ignore_ascii_case(path))
            || self.code(number).is_some_and(|code| code.split(';').any(is_target))
    }

    /// The lines from `number` to the end of the function that holds it.
    pub fn rest_of_function(&self, number: u32) -> impl Iterator<Item = u32> {
        let ends_function = |line: &str| {
            let words = line.to_ascii_lowercase().replace(' ', "");
            ["endsubroutine", "endfunction", "endprogram", "contains"]
                .iter()
                .any(|end| self.language.is_fortran() && words.starts_with(end))
                || line.starts_with('}')
        };
        (number..).take_while(move |&n| self.line(n).is_some_and(|line| !ends_function(line)))
    }

    /// The lines of the C statement that starts at `first`.
    pub fn statement_at(&self, first: u32) -> RangeInclusive<u32> {
        let mut depth = 0;
        let lines = (first..).map_while(|number| Some((number, self.code(number)?)));
        let mut ends = lines.filter(|(_, code)| {
            depth += code.matches(['{', '(']).count() as isize
                - code.matches(['}', ')']).count() as isize;
            depth <= 0 && code.ends_with([';', '}'])
        });
        first..=ends.next().map_or(first, |(number, _)| number)
    }

    /// Whether a statement starts on this line that is not the unbraced body of another.
    pub fn stands_alone(&'static self, number: u32) -> bool {
        let is_code = |&(_, code): &(u32, &str)| {
            !code.is_empty() && !code.starts_with("//") && !code.ends_with("*/")
        };
        let mut before = (1..number).rev().filter_map(|n| Some((n, self.code(n)?)));
        before.find(is_code).is_none_or(|(previous, code)| {
            match Directive::in_file(self, previous) {
                _ if self.language.is_fortran() => !code.ends_with('&'),
                Some(directive) => !directive.is_structured(),
                None => code.ends_with([';', '{', '}']) || code.starts_with('#'),
            }
        })
    }

    /// The first line of the outermost loop around line `number` that offloads nothing before it, as
    /// far as indentation tells. Without one, it is that line.
    pub fn outermost_host_loop(&'static self, number: u32) -> u32 {
        let indentation = |n| self.line(n).map_or(0, |line| line.len() - line.trim_start().len());
        let (mut found, mut depth) = (number, indentation(number));
        for above in (1..number).rev() {
            let code = self.code(above).unwrap_or_default().to_ascii_lowercase();
            if depth == 0 || Directive::in_file(self, above).is_some() {
                break;
            }
            if code.starts_with(is_word_character) && indentation(above) < depth {
                match code.split(|c| !is_word_character(c)).next() {
                    Some("for" | "do" | "while") => found = above,
                    Some("if") => {}
                    _ => break,
                }
                depth = indentation(above);
            }
        }
        found
    }

    /// How many elements of `path` the last of `lines` needs, if its subscript there is the
    /// counter of a C loop, among `lines`, whose bound is a constant or a variable.
    pub fn loop_extent(&self, lines: RangeInclusive<u32>, path: &str) -> Option<String> {
        let code = self.code(*lines.end())?;
        let subscript = |(at, _): (usize, &str)| {
            let mention = find_mention(&code[at..], path).filter(|span| span.start == 0)?;
            let is_whole = !code[..at].ends_with(is_word_character);
            Some(
                code[at + mention.end..].strip_prefix('[').filter(|_| is_whole)?.split_once(']')?.0,
            )
        };
        let mut subscripts = code.match_indices(path).filter_map(subscript).map(str::trim);
        let counter = subscripts.next().filter(|first| subscripts.all(|other| other == *first))?;
        let loops: Vec<_> = lines.filter_map(|number| self.loop_test(number)).collect();
        let &(_, bound) = loops.iter().rfind(|(variable, _)| *variable == counter)?;
        let varies = loops.iter().any(|(variable, _)| find_mention(bound, variable).is_some());
        match bound.strip_prefix('=') {
            _ if varies => None,
            Some(last) => Some(format!("{}+1", last.trim())),
            None => Some(bound.to_owned()),
        }
    }

    /// Whether any C loop of the file counts with this variable.
    pub fn counts_with(&self, variable: &str) -> bool {
        let lines = (1..).take_while(|&number| self.line(number).is_some());
        lines.filter_map(|number| self.loop_test(number)).any(|(counter, _)| counter == variable)
    }

    /// How many elements the file allocates for the pointer or member `name`, if it does that once
    /// and with constants, which hold in any function.
    pub fn constant_count(&self, name: &str) -> Option<String> {
        let allocation = |number| {
            let mut statements = self.code(number)?.split(';').filter_map(|it| it.split_once('='));
            let (_, value) = statements.find(|(target, _)| {
                target
                    .trim_end()
                    .strip_suffix(name)
                    .is_some_and(|it| !it.ends_with(is_word_character))
            })?;
            let (size, close) = match value.split_once("alloc(") {
                Some((_, size)) => (size, ')'),
                None => (value.split_once("new ")?.1.split_once('[')?.1, ']'),
            };
            let size = &size[..outside_brackets(size, close).next()?];
            Some(if close == ']' { Some(size) } else { without_sizeof(size) })
        };
        let lines = (1..).take_while(|&number| self.line(number).is_some());
        let [Some(count)] = lines.filter_map(allocation).collect::<Vec<_>>()[..] else {
            return None;
        };
        (!count.contains(char::is_lowercase)).then(|| count.split_whitespace().collect())
    }

    /// The two sides of `<` in the test of a `for`.
    fn loop_test(&self, number: u32) -> Option<(&str, &str)> {
        let header = *self.arguments(number, &["for"])?.first()?;
        let (counter, bound) = header.split(';').nth(1)?.split_once('<')?;
        Some((counter.trim(), bound.trim()))
    }
}

/// `n` for `n * sizeof(double)`, `sizeof(double) * n` and `n, sizeof *p`.
pub(crate) fn without_sizeof(size: &str) -> Option<&str> {
    let (before, after) = size.split_once("sizeof")?;
    let count = match before.trim_end().strip_suffix(['*', ',']) {
        Some(count) => count,
        None if before.trim().is_empty() => {
            after.split_once(')')?.1.trim().strip_prefix(['*', ','])?
        }
        None => return None,
    };
    Some(count.trim())
}

impl Directive {
    /// The line that closes this data region, if nothing else stands on it.
    pub fn closing_line(&self) -> Option<u32> {
        let file = self.file;
        let change_of_depth = |number: u32| {
            let code = file.code(number).unwrap_or_default();
            if !file.language.is_fortran() {
                return code.matches('{').count() as isize - code.matches('}').count() as isize;
            }
            match Self::in_file(file, number)
                .filter(|it| *it.lines.start() == number && it.has("data"))
            {
                Some(directive) if directive.has("end") => -1,
                Some(directive) => directive.is_structured().into(),
                None => 0,
            }
        };
        let first = self.lines.end() + 1;
        let mut depth = isize::from(file.language.is_fortran());
        if depth == 0 && !file.code(first)?.starts_with('{') {
            return None;
        }
        let last = (first..).take_while(|&number| file.line(number).is_some()).find(|&number| {
            depth += change_of_depth(number);
            depth == 0
        })?;
        (file.language.is_fortran() || file.code(last)? == "}").then_some(last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(name: &str, text: &str) -> &'static SourceFile {
        SourceFile::keep(name.as_ref(), text.to_owned())
    }

    #[test]
    fn each_language_frees_in_its_own_words() {
        let cpp = file("a.cpp", "if (p) free(rows[f(i, j)]);\ndelete [] g->v;\ndelete_all();\n");
        assert_eq!(
            [1, 2, 3].map(|n| cpp.freed_by(n)),
            [vec!["rows[f(i, j)]"], vec!["g->v"], vec![]]
        );
        assert_eq!(file("a.f90", "DEALLOCATE (a, m%b, stat=e)").freed_by(1), ["a", "m%b"]);
    }

    #[test]
    fn only_a_plain_subscript_takes_its_extent_from_the_loop() {
        let text = "for (int i = 0; i < g->n; i++)\n for (j = 0; j < i; j++)\n\
                    a[i] = ab[j] + b[i + 1] + c[i] * c[0];";
        let extent = |path| file("a.c", text).loop_extent(1..=3, path);
        assert_eq!(["a", "ab", "b", "c"].map(extent), [Some("g->n".into()), None, None, None]);
    }
}
