//! Runs each case in `programs/` at two levels of optimisation, under the oldest and the newest GCC.
//!
//! A case is a function without arguments that follows a comment `Case`, which may go on `with
//! OPTIONS`. A line that ends in `finds CODE` is where its one finding must point, and lines that end
//! in `shown` must appear in that. A case without such lines is correct, and must be silent.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Outcome, Run, available, offmap, repository, scratch};

#[derive(Default)]
struct Case<'a> {
    name: &'a str,
    options: Vec<&'a str>,
    finding: Option<(&'a str, usize)>,
    shown: Vec<usize>,
}

fn cases(text: &str) -> Vec<Case<'_>> {
    let mut cases: Vec<Case<'_>> = Vec::new();
    let lines: Vec<_> = text.lines().collect();
    for (number, line) in (1..).zip(&lines) {
        let Some((_, comment)) = line.rsplit_once("// ").or(line.rsplit_once("! ")) else {
            continue;
        };
        match (&comment.split(' ').collect::<Vec<_>>()[..], cases.last_mut()) {
            (["Case", rest @ ..], _) => {
                let name = lines[number].split('(').next().unwrap().rsplit(' ').next().unwrap();
                let options = rest.iter().skip(1).copied().collect();
                cases.push(Case { name, options, ..Case::default() });
            }
            (["finds", code], Some(case)) => case.finding = Some((code, number)),
            (["shown"], Some(case)) => case.shown.push(number),
            _ => {}
        }
    }
    cases
}

impl Case<'_> {
    fn judge(&self, file: &str, outcome: &Outcome) {
        let Some((code, line)) = self.finding else {
            outcome.success().no_findings();
            return;
        };
        let is_it =
            matches!(outcome.findings()[..], [only] if only.ends_with(&format!("[{code}]")));
        outcome.expect(is_it, code);
        let place = outcome.stderr.lines().find(|line| line.contains("--> ")).unwrap_or_default();
        outcome.expect(place.contains(&format!("{file}:{line}:")), format_args!("line {line}"));
        for line in &self.shown {
            let shows = |text: &str| text.trim_start().starts_with(&format!("{line} |"));
            outcome.expect(outcome.stderr.lines().any(shows), format_args!("line {line} too"));
        }
    }
}

fn run_cases(compiler: &Path, file: &str) {
    let folder = repository("tests/check/programs");
    let text = fs::read_to_string(folder.join(file)).unwrap();
    let (cases, mut failed) = (cases(&text), Vec::new());
    assert!(cases.iter().any(|case| case.finding.is_some()), "{file} has no mistake");
    for level in ["-O0", "-O2"] {
        let work = scratch();
        let mut build = offmap(["cc", "--check"]);
        build.arg(compiler).args([level, "-fopenacc", "-fopenmp", "-rdynamic", "-o", "cases"]);
        build.arg(folder.join(file)).args(["-xc".as_ref(), folder.join("main.c").as_os_str()]);
        build.arg("-lm").current_dir(&work).run().success();
        for case in &cases {
            let mut run = offmap(["run"]);
            let outcome =
                run.args(&case.options).args(["./cases", case.name]).current_dir(&work).run();
            if std::panic::catch_unwind(|| case.judge(file, &outcome)).is_err() {
                failed.push((case.name, level));
            }
        }
    }
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
}

fn newest(compiler: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("TEST_GCC16").map(PathBuf::from);
    available("GCC 16, in the folder that TEST_GCC16 names", folder.is_some());
    Some(folder?.join(compiler))
}

macro_rules! files {
    ($($name:ident: $compiler:literal, $file:literal;)*) => {$(
        mod $name {
            #[test]
            fn default_gcc() {
                require!($compiler);
                super::run_cases($compiler.as_ref(), $file);
            }

            #[test]
            fn gcc_16() {
                super::newest($compiler).inspect(|compiler| super::run_cases(compiler, $file));
            }
        }
    )*};
}

files! {
    values: "gcc", "values.c";
    memory: "gcc", "memory.c";
    queues: "gcc", "queues.c";
    libraries: "gcc", "libraries.c";
    devices: "gcc", "devices.c";
    classes: "g++", "classes.cpp";
    fortran: "gfortran", "arrays.f90";
}

/// A GCC without offload support records no list of declared variables.
#[test]
fn statics() {
    require!("gcc");
    run_cases("gcc".as_ref(), "statics.c");
}
