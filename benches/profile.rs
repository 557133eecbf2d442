//! What recording costs a compute-bound solver: `cargo bench --bench profile`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use support::Source;

const ROUNDS: usize = 15;
const OPTIONS: [&[&str]; 5] =
    [&[], &["--summary"], &["--profile"], &["--trace", "trace.json"], &["--report", "report.html"]];

fn main() {
    let solver = Source::file("benches/solver.c").openacc().flags(["-O2"]).build();
    let expected = solver.alone().output().unwrap().stdout;
    let mut runs = vec![("the host alone".to_owned(), solver.alone(), Duration::MAX)];
    runs.extend(OPTIONS.map(|options| {
        (format!("offmap run {}", options.join(" ")), solver.command(options), Duration::MAX)
    }));
    // The rounds are interleaved and the best is kept, so that other load counts against no one.
    for _ in 0..ROUNDS {
        for (name, command, best) in &mut runs {
            let start = Instant::now();
            let output = command.output().unwrap();
            *best = start.elapsed().min(*best);
            assert!(output.status.success() && output.stdout == expected, "{name}: {output:?}");
        }
    }
    let plain = runs[1].2;
    for (name, _, best) in &runs {
        println!("{name:<34} {:.3} s  {:.3}", best.as_secs_f64(), best.div_duration_f64(plain));
    }
}
