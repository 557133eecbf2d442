// It covers the loop.
// offmap: --check
#include <stdlib.h>

int main(void) {
  int n = 100, *a = calloc(n, sizeof *a);
#pragma omp target map(a[0:n])
  for (int i = 0; i < n; i++) a[i] = i;
  return a[99] != 99;
}
