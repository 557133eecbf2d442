//! The programs in `cases/`. `NAME.bad.EXT` has a mistake, `NAME.stderr` is all that offmap says
//! of it, and `NAME.good.EXT` is the same program corrected.
//!
//! A name starts with the model. A comment `offmap: OPTIONS` gives options for the run.
//! `SNAPSHOTS=overwrite` rewrites the expected output, and `CASE=WORD` runs only matching names.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Outcome, Source, repository};
use crate::{check_each, codes, json_findings};

struct Case {
    name: String,
    extension: String,
}

impl Case {
    fn all() -> Vec<Self> {
        let case = |entry: std::io::Result<fs::DirEntry>| {
            let file = entry.unwrap().file_name().into_string().unwrap();
            let (name, extension) = file.split_once(".bad.")?;
            Some(Self { name: name.into(), extension: extension.into() })
        };
        fs::read_dir(repository("tests/findings/cases")).unwrap().filter_map(case).collect()
    }

    fn chosen() -> Vec<Self> {
        let word = std::env::var("CASE").unwrap_or_default();
        Self::all().into_iter().filter(|case| case.name.contains(&word)).collect()
    }

    fn path(&self, suffix: &str) -> PathBuf {
        repository(format!("tests/findings/cases/{}.{suffix}", self.name))
    }

    fn text(&self, twin: &str) -> String {
        fs::read_to_string(self.path(&format!("{twin}.{}", self.extension))).unwrap()
    }

    fn run(&self, text: &str, level: &str, more_options: &[&str]) -> Outcome {
        let comment = text.lines().find_map(|line| line.split_once(" offmap: "));
        let mut options: Vec<_> = comment.iter().flat_map(|(_, list)| list.split(' ')).collect();
        options.extend(more_options);
        let source =
            Source::named(&format!("{}.{}", self.name, self.extension), text).flags([level]);
        let source = match self.name.split('_').next() {
            Some("acc") => source.openacc(),
            Some("omp") => source.openmp(),
            _ => source.linked(),
        };
        let source = if options.contains(&"--check") { source.checked() } else { source };
        source.build().run(&options)
    }

    fn first_finding(&self, text: &str, level: &str) -> Option<Value> {
        json_findings(&self.run(text, level, &["--format", "json"]).stderr).into_iter().next()
    }
}

#[test]
fn each_mistake_gets_its_expected_output() {
    require!("gcc", "g++", "gfortran");
    check_each(&Case::chosen(), |case| {
        let outcome = case.run(&case.text("bad"), "-O0", &[]);
        let expected = snapbox::Data::read_from(&case.path("stderr"), None).raw();
        snapbox::assert_data_eq!(&outcome.stderr, expected);
        if outcome.findings().iter().any(|heading| heading.starts_with("error")) {
            outcome.failure();
        }
    });
}

#[test]
fn each_corrected_twin_is_silent() {
    require!("gcc", "g++", "gfortran");
    check_each(&Case::chosen(), |case| {
        case.run(&case.text("good"), "-O1", &[]).prints_only("");
    });
}

#[test]
fn optimised_programs_get_the_same_code_and_a_fix_that_works() {
    require!("gcc", "g++", "gfortran");
    check_each(&Case::chosen(), |case| {
        let (name, text) = (&case.name, case.text("bad"));
        let finding = case.first_finding(&text, "-O2").unwrap_or_else(|| panic!("{name}: silent"));
        let heading = finding["rendered"].as_str().unwrap().split(':').next().unwrap();
        assert!(
            fs::read_to_string(case.path("stderr")).unwrap().starts_with(heading),
            "{name}: {heading}"
        );

        if let Some(fix) =
            finding["fixes"].as_array().unwrap().iter().find(|fix| fix["complete"] == true)
        {
            let fixed = apply(fix, &text);
            let next = case.first_finding(&fixed, "-O0");
            assert!(
                next.is_none(),
                "{name}: the fix leaves {:#}\n{fixed}",
                next.unwrap()["rendered"]
            );
        }
    });
}

fn apply(fix: &Value, text: &str) -> String {
    let offset = |line: &Value, column: &Value| {
        let lines = text.split_inclusive('\n').take(line.as_u64().unwrap() as usize - 1);
        lines.map(str::len).sum::<usize>() + column.as_u64().unwrap() as usize - 1
    };
    let mut fixed = text.to_owned();
    for edit in fix["edits"].as_array().unwrap().iter().rev() {
        let span =
            offset(&edit["line"], &edit["column"])..offset(&edit["end_line"], &edit["end_column"]);
        fixed.replace_range(span, edit["text"].as_str().unwrap());
    }
    fixed
}

#[test]
fn each_code_has_a_case() {
    let outputs: String =
        Case::all().iter().map(|case| fs::read_to_string(case.path("stderr")).unwrap()).collect();
    let mut codes = codes();
    codes.retain(|code| !outputs.contains(&format!("[{code}]: ")));
    assert_eq!(codes, [""; 0]);
}
