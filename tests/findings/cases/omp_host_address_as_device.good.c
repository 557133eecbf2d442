// omp_host_address_as_device.bad.c, corrected.
#include <stdlib.h>

int main(void) {
  int n = 16, *a = calloc(n, sizeof *a);
#pragma omp target data map(tofrom: a[0:n])
#pragma omp target map(alloc: a[0:n])
  for (int i = 0; i < n; i++) a[i] = i;
  return a[15] != 15;
}
