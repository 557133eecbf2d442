/* What a block and an attachment cost as the table grows.
   Prints nanoseconds to enter, attach, detach and leave, then the bytes for each block and attachment. */
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e9 + t.tv_nsec;
}

/* Device memory is shared memory, so this counts only the runtime's own. */
static double private_bytes(void) {
  char line[128];
  double kib = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status) && sscanf(line, "RssAnon: %lf", &kib) != 1) {}
  fclose(status);
  return kib * 1024;
}

#define TIME_EACH(action)                 \
  do {                                    \
    double start = now();                 \
    for (long i = 0; i < n; i++) action;  \
    printf("%.1f ", (now() - start) / n); \
  } while (0)

int main(int argc, char **argv) {
  long n = argc > 1 ? atol(argv[1]) : 1;
  double *cells = calloc(n, sizeof *cells), **pointers = malloc(n * sizeof *pointers);
  for (long i = 0; i < n; i++) cells[i] = i, pointers[i] = &cells[i];
  acc_copyin(pointers, n * sizeof *pointers);
  double empty = private_bytes();
  TIME_EACH(acc_copyin(&cells[i], sizeof *cells));
  double mapped = private_bytes();
  TIME_EACH(acc_attach((void **)&pointers[i]));
  double attached = private_bytes();
  TIME_EACH(acc_detach((void **)&pointers[i]));
  TIME_EACH(acc_copyout(&cells[i], sizeof *cells));
  printf("%.0f %.0f\n", (mapped - empty) / n, (attached - mapped) / n);
  return acc_is_present(cells, sizeof *cells);
}
