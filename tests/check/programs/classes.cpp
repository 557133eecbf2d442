// Objects, containers and lambdas.
#include <algorithm>
#include <complex>
#include <numeric>
#include <vector>

#include "case.h"

struct Field {
  int size;
  double *cells, step = 1;

  Field(int n) : size(n), cells(new double[n]()) {
#pragma acc enter data copyin(this[0:1])
#pragma acc enter data copyin(cells[0:size])
  }
  ~Field() {
#pragma acc exit data delete(cells[0:size])
#pragma acc exit data delete(this[0:1])
    delete[] cells;
  }
  void fetch() {
#pragma acc update self(cells[0:size])
  }
};

extern "C" {

// Case
void objects_come_and_go() {
  for (int round = 0; round < 5; round++) {
    Field field(N);
#pragma acc parallel loop present(field)
    for (int i = 0; i < N; i++) field.cells[i] += field.step;
    if (round % 2) continue;
    field.fetch();
    assert(std::accumulate(field.cells, field.cells + N, 0.0) == N);
  }
}

// Case
void a_member_changes_on_the_host() {
  Field field(N);
  field.step = 2; // shown
#pragma acc parallel loop present(field)
  for (int i = 0; i < N; i++) field.cells[i] += field.step; // finds stale-device-read
}

// Case
void an_algorithm_reads_stale_elements() {
  std::vector<double> values(N);
  double *data = values.data();
#pragma omp target map(to: data[0:N])
  std::fill(data, data + N, 1.5);
  sink = *std::max_element(values.begin(), values.end()); // finds stale-host-read
}

// Case
void a_vector_may_grow_after_it_was_scratch_space() {
  std::vector<std::complex<float>> values(N);
  auto *data = values.data();
  float sum = 0;
#pragma omp target map(alloc: data[0:N]) map(sum)
  for (int i = 0; i < N; i++) sum += (data[i] = {1, 2}).real();
  values.assign(4 * N, {3, 4});
  std::vector<double> reused(N);
  sink = values[5].imag() + reused[5];
}
}
