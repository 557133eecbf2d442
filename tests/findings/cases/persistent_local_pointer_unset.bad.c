// A buffer persists between offloads, but the device's value of a local pointer does not.
#include <offmap.h>
#include <stdlib.h>

static void clear(void **args) {
  float *x = OFFMAP_ARG(args, 0, float *);
  x[0] = 0;
}

int main(void) {
  float *x = calloc(8, sizeof *x);
  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN(x, OFFMAP_LENGTH(8), OFFMAP_FREE_IF(0)));
  OFFMAP_OFFLOAD(clear, OFFMAP_NOCOPY(x));
  return 0;
}
