//! Real build systems and test drivers, on the sample in `project`.

use std::fs;
use std::process::Command;

use crate::support::{OFFMAP, Run, TempDir, command, listing, offmap, repository, scratch};

/// A copy of the sample, as a repository of its own.
fn checkout() -> TempDir {
    let (sample, folder) = (repository("tests/cli/project"), scratch());
    for name in listing(&sample) {
        fs::copy(sample.join(&name), folder.path().join(&name)).unwrap();
    }
    command("git").args(["init", "--quiet"]).current_dir(&folder).run().success();
    folder
}

fn with_compilers<'a>(command: &'a mut Command, wrapper: &str) -> &'a mut Command {
    let compilers = [("CC", "gcc"), ("CXX", "g++"), ("FC", "gfortran")];
    command.envs(compilers.map(|(name, compiler)| (name, format!("{OFFMAP} {wrapper} {compiler}"))))
}

fn built_by_cmake(generator: &str, wrapper: &str) -> TempDir {
    let project = checkout();
    let mut configure = command("cmake");
    configure.args(["-G", generator, "-B", "build"]).current_dir(&project);
    with_compilers(&mut configure, wrapper).run().success().stderr_lacks("error");
    command("cmake").args(["--build", "build"]).current_dir(&project).run().success();
    project
}

#[test]
fn make_check_is_covered_from_the_build_on() {
    require!("make", "g++", "gfortran", "git");
    let project = checkout();
    let mut make = offmap(["run", "make", "check"]);
    let outcome = with_compilers(&mut make, "cc").current_dir(&project).run();
    outcome.stdout_has("scaled to 6").fails_with("not-present").stderr_has("absent.f90:5");
    assert_eq!(outcome.findings().len(), 1);
    outcome.stderr_lacks("no offload call");
}

#[test]
fn ctest_fails_only_the_tests_with_a_mistake() {
    require!("cmake", "make", "g++", "gfortran", "git");
    let project = built_by_cmake("Unix Makefiles", "cc");
    let mut ctest = offmap(["run", "ctest", "--test-dir", "build", "--output-on-failure"]);
    let outcome = ctest.current_dir(&project).run();
    outcome.failure().stdout_has("2 tests failed out of 4").stdout_has("error[not-present]");
    outcome.stdout_has("absent (Failed)").stdout_has("absent_again (Failed)");
    outcome.stderr_lacks("no offload call");
}

#[test]
fn a_checked_ninja_build_under_ctest_yields_one_sarif_file() {
    require!("cmake", "ninja", "g++", "gfortran", "git");
    let project = built_by_cmake("Ninja", "cc --check");
    let mut ctest = offmap(["run", "--format", "sarif", "--log-file", "offmap.sarif"]);
    ctest.args(["ctest", "--test-dir", "build", "-j", "4"]).current_dir(&project);
    ctest.run().failure().stdout_has("2 tests failed out of 4");

    let log = fs::read(project.path().join("offmap.sarif")).unwrap();
    let log: serde_json::Value = serde_json::from_slice(&log).unwrap();
    let [result] = &log["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{log:#}") };
    assert_eq!(result["ruleId"], "not-present");
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "absent.f90");
}
