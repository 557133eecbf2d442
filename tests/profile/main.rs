//! `--summary`, `--profile`, `--trace`, `--report`, and the OpenACC profiling interface.

#[path = "../support/mod.rs"]
#[macro_use]
mod support;

mod page;
mod table;
mod tools;
mod trace;
mod waste;

use support::{Program, Source};

/// Maps and attaches as many rows as its argument says. With a second argument it leaves the last
/// row unattached, and the region faults.
const DEEP_COPY: &str = r"#include <stdlib.h>
struct row { long length; double *values; };
int main(int argc, char **argv) {
  long n = atol(argv[1]);
  struct row *rows = malloc(n * sizeof *rows);
  for (long i = 0; i < n; i++) rows[i] = (struct row){32, calloc(32, sizeof(double))};
#pragma acc enter data copyin(rows[0:n])
  for (long i = 0; i < n - (argc > 2); i++) {
#pragma acc enter data copyin(rows[i].values[0:32])
  }
#pragma acc parallel loop present(rows[0:n])
  for (long i = 0; i < n; i++) rows[i].values[0] = i + 1;
}
";

/// Builds for the model that the text's directives are in.
fn build(name: &str, text: &str) -> Program {
    let source = Source::named(name, text);
    let is_openmp = text.contains("#pragma omp") || text.contains("!$omp");
    if is_openmp { source.openmp() } else { source.openacc() }.build()
}

/// The number of the first line of `text` that holds `piece`.
fn line_of(text: &str, piece: &str) -> usize {
    1 + text.lines().position(|line| line.contains(piece)).unwrap()
}
