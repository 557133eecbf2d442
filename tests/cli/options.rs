//! Options, and the variables that stand for them.

use crate::support::{Outcome, Run, offmap, scratch};

/// Prints `variable` as the program would see it.
fn inherited(options: &[&str], given: &[(&str, &str)], variable: &str) -> Outcome {
    offmap(["run"]).args(options).args(["printenv", variable]).envs(given.iter().copied()).run()
}

#[test]
fn an_option_overrides_its_variable() {
    inherited(&["--devices", "3"], &[("OFFMAP_DEVICES", "many")], "OFFMAP_DEVICES")
        .success()
        .stdout_is("3\n");
}

#[test]
fn lists_of_codes_add_up_and_the_last_mention_counts() {
    let options = ["--deny", "still-mapped,lost-update", "--allow", "missing-wait,lost-update"];
    let given = [("OFFMAP_DENY", "portability,missing-wait")];
    inherited(&options, &given, "OFFMAP_DENY").stdout_is("portability,still-mapped\n");
    inherited(&options, &given, "OFFMAP_ALLOW").stdout_is("missing-wait,lost-update\n");
}

#[test]
fn the_programs_own_options_are_left_to_it() {
    offmap(["run", "echo", "--check", "--", "-h"]).run().success().stdout_is("--check -- -h\n");
}

#[test]
fn a_bad_option_is_refused_with_the_reason() {
    for (option, value, reason) in [
        ("--deny", "missing-wiat", "did you mean `missing-wait`?"),
        ("--allow", "zzz", "`offmap explain` lists them"),
        ("--memory", "lots", "512M"),
        ("--devices", "0", "from 1 to"),
        ("--pointer-update", "never", "reset, increment, error, ignore"),
        ("--trace", "/no/such/folder/t.json", "cannot write `/no/such/folder/t.json`"),
        ("--log-file", "/", "is a directory"),
        ("--suppressions", "/no/such/file", "cannot read `/no/such/file`"),
    ] {
        let outcome = offmap(["run", option, value, "echo", "ran"]).run();
        outcome.exits_with(2).stdout_is("").stderr_has(option).stderr_has(reason);
    }
}

#[test]
fn a_bad_variable_is_refused_by_name() {
    let outcome = inherited(&[], &[("OFFMAP_SUMMARY", "maybe")], "PATH");
    outcome.fails_with("invalid-option").stderr_has("`maybe` for OFFMAP_SUMMARY").stdout_is("");
}

#[test]
fn a_misspelt_variable_gets_a_note() {
    let outcome = inherited(&[], &[("OFFMAP_DENNY", "warnings"), ("OFFMAP_ROOT", "/")], "PATH");
    outcome.success().stderr_has("did you mean OFFMAP_DENY?").stderr_lacks("OFFMAP_ROOT");
}

#[test]
fn a_relative_path_reaches_children_as_an_absolute_one() {
    let folder = scratch();
    let expected = format!("{}/t-%p.json\n", folder.path().canonicalize().unwrap().display());
    let mut run = offmap(["run", "--trace", "t-%p.json", "printenv", "OFFMAP_TRACE"]);
    run.current_dir(&folder).run().success().stdout_is(&expected);
}

#[test]
fn completions_know_the_options_and_their_values() {
    for shell in ["bash", "zsh", "fish"] {
        offmap(["completions", shell]).run().success().stdout_has("log-file").stdout_has("sarif");
    }
}

#[test]
fn the_manual_has_every_option_and_its_variable() {
    let manual = include_str!("../../docs/options.md");
    let help = offmap(["run", "-h"]).run().stdout;
    let names = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
    let names: Vec<_> = names.collect();
    assert_eq!(names.len(), manual.matches("\n| `--").count());
    for name in names {
        let variable = format!("| `OFFMAP_{}` |", name.to_uppercase().replace('-', "_"));
        assert!(manual.contains(&format!("| `--{name}")) && manual.contains(&variable), "{name}");
    }
}
