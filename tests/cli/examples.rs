//! The examples do what their comments say.

use crate::support::{OFFMAP, Outcome, Run, Source, mpirun, offmap, repository};

fn run(options: &[&str], example: &str) -> Outcome {
    offmap(["run"]).args(options).arg(repository("examples").join(example)).run()
}

#[test]
fn the_correct_examples_are_silent() {
    require!("gfortran");
    for options in [&[][..], &["--check"]] {
        run(options, "heat.c").prints_only("after 500 steps: peak 25.23, total 1000.00\n");
        run(options, "jacobi.f90").prints_only("centre: 25.0\n");
    }
}

#[test]
fn host_fallback_hides_the_unattached_pointer() {
    Source::file("examples/unattached.c").openacc().build().alone().run().prints_only("1024\n");
    run(&[], "unattached.c").fails_with("unattached-pointer").stderr_has("g.cells");
}

#[test]
fn host_fallback_hides_the_stale_read() {
    require!("gfortran");
    Source::file("examples/stale.f90").openacc().build().alone().run().prints_only("200\n");
    run(&[], "stale.f90").prints_only("100\n");
    run(&["--check"], "stale.f90").fails_with("stale-device-read").stderr_has("weights");
}

#[test]
fn two_ranks_exchange_halos() {
    require!("mpirun", "mpicc");
    let outcome = mpirun().args([OFFMAP, "run"]).arg(repository("examples/halo.c")).run();
    outcome.success().no_findings().stdout_is("rank 0 of 2 holds 528.17 of 1000.00\n");
}
