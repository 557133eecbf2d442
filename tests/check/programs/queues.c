// Work that is queued, or has `nowait`.
#include "case.h"

// Case
void the_host_reads_before_its_wait(void) {
  int *a = counting();
#pragma acc enter data copyin(a[0:N])
#pragma acc parallel loop present(a[0:N]) async(1)
  for (int i = 0; i < N; i++) a[i] *= 2;
#pragma acc update self(a[0:N]) async(1) // shown
  sink = a[0];
  sink = a[1]; // finds missing-wait
#pragma acc wait
}

// Case
void the_host_reads_before_its_taskwait(void) {
  int *a = counting();
#pragma omp target map(a[0:N]) nowait // shown
  for (int i = 0; i < N; i++) a[i] += 1;
  sink = a[9]; // finds missing-wait
#pragma omp taskwait
}

// Case
void a_dependence_waits_only_for_its_own(void) {
  int *a = counting(), *b = counting();
#pragma omp target map(a[0:N]) depend(out: a[0]) nowait
  a[0] = 5;
#pragma omp target map(b[0:N]) depend(out: b[0]) nowait
  b[0] = 5;
#pragma omp taskwait depend(in: a[0])
  sink = a[0];
  sink = b[0]; // finds missing-wait
#pragma omp taskwait
}

// Case
void the_host_may_read_what_a_region_only_reads(void) {
  int *a = counting(), *b = counting();
#pragma acc parallel loop copy(a[0:N], b[0:N]) async
  for (int i = 0; i < N; i++) b[i] += a[i];
  for (int i = 0; i < N; i++) sink = a[i];
#pragma acc wait
  for (int i = 0; i < N; i++) assert(b[i] == 2 * i);
}

// Case
void the_host_may_prepare_the_next_batch(void) {
  int *batch = counting(), *sums = calloc(N, sizeof *sums);
#pragma acc data create(batch[0:N]) copy(sums[0:N])
  {
    for (int round = 0; round < 4; round++) {
#pragma acc update device(batch[0:N])
#pragma acc parallel loop present(batch[0:N], sums[0:N]) async(1)
      for (int i = 0; i < N; i++) sums[i] += batch[i];
      for (int i = 0; i < N; i++) batch[i] += 1;
#pragma acc wait(1)
    }
  }
  assert(sums[0] == 6);
}

// Case
void blocks_may_go_through_a_pipeline(void) {
  int *a = counting(), size = N / 6;
#pragma acc data create(a[0:N])
  {
    for (int block = 0; block < 6; block++) {
      int first = block * size, last = first + size;
#pragma acc update device(a[first:size]) async(block % 3)
#pragma acc parallel loop present(a[0:N]) async(block % 3)
      for (int i = first; i < last; i++) a[i] += 1;
#pragma acc update self(a[first:size]) async(block % 3)
    }
#pragma acc wait
  }
  for (int i = 0; i < N; i++) assert(a[i] == i + 1);
}

// Case
void regions_may_copy_in_and_out_on_one_queue(void) {
  static int a[N];
  int n = N;
  for (int round = 0; round < 5; round++) {
#pragma acc kernels async(2)
    for (int i = 0; i < n; i++) a[i] += i;
  }
#pragma acc wait(2)
  for (int i = 0; i < N; i++) assert(a[i] == 5 * i);
}

// Case
void a_queued_region_reads_what_the_host_had_changed(void) {
  int *a = counting();
#pragma acc enter data copyin(a[0:N])
  a[0] = 1; // shown
#pragma acc serial present(a[0:N]) async
  a[1] = a[0]; // finds stale-device-read
#pragma acc wait
}

// Case
void a_team_may_offload_its_parts(void) {
  int *a = counting();
#pragma omp parallel num_threads(3)
  {
    int *part = a + omp_get_thread_num() * (N / 3);
    for (int round = 0; round < 50; round++) {
#pragma omp target map(part[0:N/3]) nowait
      for (int i = 0; i < N / 3; i++) part[i] += 1;
#pragma omp taskwait
      for (int i = 0; i < N / 3; i++) part[i] += 1;
    }
  }
  for (int i = 0; i < N; i++) assert(a[i] == i + 100);
}
