#include <assert.h>
#include <omp.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 300 };

// Keeps a load from being optimised away.
static volatile double sink;

static inline int *counting(void) {
  int *a = (int *)malloc(N * sizeof *a);
  for (int i = 0; i < N; i++) a[i] = i;
  return a;
}
