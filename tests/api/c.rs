//! `offmap.h`, and device pointers under directives, through the programs in `c/`.

use std::fs;

use crate::support::{Outcome, Program, Run, Source, repository};

fn source(name: &str) -> Source {
    let prelude = fs::read_to_string(repository("tests/api/c/prelude.h")).unwrap();
    Source::file(format!("tests/api/c/{name}")).beside("prelude.h", &prelude).linked()
}

fn case(program: &Program, name: &str) -> Outcome {
    program.command(&["--devices", "2"]).arg(name).run()
}

#[test]
fn queries_show_the_table_in_both_models() {
    require!("gcc");
    for model in ["-fopenacc", "-fopenmp"] {
        let program = source("queries.c").flags([model]).build();
        let outcome = program.run(&["--pointer-update", "ignore"]);
        outcome.success().stdout_has("structured 1, dynamic 0").stdout_has("  pointer at +8: ");
    }
}

#[test]
fn the_example_runs_without_the_command() {
    require!("gcc");
    let program = Source::file("examples/persistent.c").linked().plain().build();
    program.alone().run().prints_only("8 16 24\n");
}

// Checks PERSIST-2, PERSIST-3, PERSIST-5.
#[test]
fn a_buffer_is_known_by_the_address_pointed_to() {
    require!("gcc");
    let program = source("identity.c").build();
    program.run(&[]).prints_only("ok\n");
    case(&program, "absent").fails_with("not-present").stderr_has("OFFMAP_IN(local");
    case(&program, "longer").fails_with("partly-present").stderr_has("OFFMAP_IN(local, RETAIN)");
}

// Checks PERSIST-1, PERSIST-9, PERSIST-11, PERSIST-13.
#[test]
fn a_global_has_one_copy_on_each_device() {
    require!("gcc");
    let program = source("global.c").flags(["-O2"]).build();
    case(&program, "correct").prints_only("1 5: 5 5 100 5 100");
    case(&program, "stack").fails_with("invalid-argument").stderr_has("static storage");
}

// Checks PERSIST-4, PERSIST-12, PERSIST-14.
#[test]
fn only_statics_persist() {
    require!("gcc");
    let other = source("persists.c").beside("other.c", "struct holder *elsewhere;");
    let program = other.flags(["other.c"]).build();
    program.run(&[]).prints_only("ok\n");

    let local = case(&program, "local");
    local.fails_with("unset-pointer").stdout_is("ok\n");
    local.stderr_has("only statics persist").stderr_has("length(0)");
    let freed = case(&program, "freed");
    freed
        .fails_with("use-after-free")
        .stderr_has("array[i] *= 2")
        .stderr_has("OFFMAP_OFFLOAD(store");
}

// Checks PERSIST-5, PERSIST-6, PERSIST-7, PERSIST-8, PERSIST-10.
#[test]
fn modifiers_work_and_bad_ones_are_named() {
    require!("gcc");
    let program = source("modifiers.c").build();
    program.run(&[]).prints_only("ok\n");
    for (name, reason) in [
        ("tag", "no offload with the signal"),
        ("negative", "a count of -1 elements"),
        ("align", "no power of two"),
        ("small", "8 bytes do not fit"),
        ("length", "only a pointer takes a length"),
        ("stray", "follows no item"),
        ("kind", "99 is not a kind of clause"),
        ("region", "the region is null"),
        ("policy", "7 is not a pointer-update policy"),
    ] {
        case(&program, name).fails_with("invalid-argument").stderr_has(reason);
    }
}

// Checks DEVPTR-1, DEVPTR-2, DEVPTR-3.
#[test]
fn a_device_address_is_used_and_not_mapped_again() {
    require!("gcc", "gfortran");
    for (model, construct, clause) in [
        ("-fopenacc", "acc host_data use_device(", "deviceptr"),
        ("-fopenmp", "omp target data use_device_", "is_device_ptr"),
    ] {
        let refuses = |outcome: Outcome| {
            outcome.fails_with("device-address-mapped").stderr_has(construct).stderr_has(clause);
        };
        let program = source("host_data.c").flags([model]).build();
        case(&program, "used").prints_only("7\n");
        refuses(case(&program, "sized"));
        refuses(Source::file("tests/api/c/implicit.f90").flags([model]).build().run(&[]));
        if model == "-fopenacc" {
            refuses(case(&program, "present"));
        } else {
            let kept = case(&program, "implicit");
            kept.warns_of("pointer-kept").stdout_is("7\n").stderr_has(construct).stderr_has(clause);
        }
    }
}
