// persistent_local_pointer_unset.bad.c, corrected.
#include <offmap.h>
#include <stdlib.h>

static void clear(void **args) {
  float *x = OFFMAP_ARG(args, 0, float *);
  x[0] = 0;
}

int main(void) {
  float *x = calloc(8, sizeof *x);
  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN(x, OFFMAP_LENGTH(8), OFFMAP_FREE_IF(0)));
  OFFMAP_OFFLOAD(clear, OFFMAP_IN(x, OFFMAP_LENGTH(0), OFFMAP_ALLOC_IF(0), OFFMAP_FREE_IF(0)));
  return 0;
}
