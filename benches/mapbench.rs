//! offmap beside libgomp's engine and LLVM's host device: `cargo bench --bench mapbench [-- FILTER]`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use support::{Program, Source, command, repository};

const ROUNDS: usize = 5;
const WORKLOADS: [[&str; 2]; 7] = [
    ["deep-copy", "100000"],
    ["present", "1000"],
    ["present", "1000000"],
    ["present-threads", "1000"],
    ["bulk", "268435456"],
    ["halo", "100000"],
    ["launch", "100000"],
];
const ONE_REGION: &str =
    "int main(void) {\n  int x = 1;\n#pragma acc serial copy(x)\n  x = 0;\n  return x;\n}\n";

fn main() {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let source = || Source::file("benches/mapbench.c").plain().flags(["-O2", "-pthread"]);
    let (openacc, openmp) = (source().openacc().build(), source().openmp().build());
    let llvm = build_with_clang(openmp.folder());

    println!("Nanoseconds for each item, and how many times as fast offmap is.");
    println!("{:<38}{:>9}{:>9}{:>8}{:>9}{:>8}", "", "offmap", "libgomp", "", "LLVM", "");
    for workload in WORKLOADS.into_iter().filter(|workload| workload.join(" ").contains(&filter)) {
        compare("OpenACC", workload, Some("1"), &openacc, None);
        compare("OpenMP", workload, Some("1"), &openmp, llvm.as_deref());
    }
    if "launch".contains(&filter) {
        compare("OpenMP, all threads", ["launch", "100000"], None, &openmp, llvm.as_deref());
    }
    for (name, measure) in [("scale", scale as fn()), ("start", start), ("compute", compute)] {
        if name.contains(&filter) {
            measure();
        }
    }
}

fn build_with_clang(folder: &Path) -> Option<PathBuf> {
    let program = folder.join("with-llvm");
    let mut clang = command("clang-19");
    clang.args(["-O2", "-pthread", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu"]);
    clang.arg("-Wl,-rpath,/usr/lib/llvm-19/lib").arg(repository("benches/mapbench.c"));
    clang
        .arg("-o")
        .arg(&program)
        .output()
        .is_ok_and(|output| output.status.success())
        .then_some(program)
}

fn compare(
    model: &str,
    workload: [&str; 2],
    threads: Option<&str>,
    program: &Program,
    llvm: Option<&Path>,
) {
    let mut libgomp = command(repository("benches/reference/with-libgomp"));
    libgomp.arg(program.path());
    let mut runs: Vec<_> =
        [program.command(&[]), libgomp].into_iter().chain(llvm.map(command)).collect();
    for run in &mut runs {
        run.args(workload).envs(threads.map(|threads| ("OMP_NUM_THREADS", threads)));
    }
    let times = medians(&mut runs, ROUNDS, |run| numbers(run)[1]);
    print!("{:<38}{:>9.1}", format!("{}, {model}", workload.join(" ")), times[0]);
    times[1..].iter().for_each(|peer| print!("{peer:>9.1}{:>7.2}x", peer / times[0]));
    println!();
}

fn scale() {
    let program = Source::file("benches/scale.c").openacc().flags(["-O2"]).build();
    println!("\nblocks      enter  attach  detach    exit  (ns)   block  attachment  (bytes)");
    for count in ["1000000", "10000000"] {
        let runs: Vec<_> = (0..3).map(|_| numbers(program.command(&[]).arg(count))).collect();
        let column = |at: usize| median(runs.iter().map(|run| run[at]).collect());
        let [enter, attach, detach, exit, block, attachment] = std::array::from_fn(column);
        println!(
            "{count:<9}{enter:>8.1}{attach:>8.1}{detach:>8.1}{exit:>8.1}{block:>14}{attachment:>12}"
        );
    }
}

fn start() {
    let program = Source::c(ONE_REGION).openacc().build();
    let times = medians(&mut [program.command(&[]), program.alone()], 10 * ROUNDS, seconds);
    println!(
        "\nA program of one region: {:.1} ms, and {:.1} ms on the host alone.",
        times[0] * 1e3,
        times[1] * 1e3
    );
}

fn compute() {
    let program = Source::file("benches/solver.c").openacc().flags(["-O2"]).build();
    let times = medians(&mut [program.command(&[]), program.alone()], ROUNDS, seconds);
    println!(
        "\nA compute-bound solver: {:.2} s, {:.2} times the host's.",
        times[0],
        times[0] / times[1]
    );
}

/// The runs take turns, so that other load counts against no one.
fn medians(runs: &mut [Command], rounds: usize, measure: impl Fn(&mut Command) -> f64) -> Vec<f64> {
    let mut samples = vec![Vec::new(); runs.len()];
    for _ in 0..rounds {
        runs.iter_mut().zip(&mut samples).for_each(|(run, samples)| samples.push(measure(run)));
    }
    samples.into_iter().map(median).collect()
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The numbers that a successful run prints.
fn numbers(run: &mut Command) -> Vec<f64> {
    let output = run.output().unwrap();
    assert!(output.status.success(), "{run:?}: {output:?}");
    String::from_utf8_lossy(&output.stdout)
        .split_whitespace()
        .filter_map(|word| word.parse().ok())
        .collect()
}

fn seconds(run: &mut Command) -> f64 {
    let start = Instant::now();
    numbers(run);
    start.elapsed().as_secs_f64()
}
