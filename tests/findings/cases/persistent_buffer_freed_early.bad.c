// The first transfer frees its buffer, as it does by default.
#include <offmap.h>
#include <stdlib.h>

int main(void) {
  float *x = calloc(8, sizeof *x);
  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN(x, OFFMAP_LENGTH(8)));
  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_OUT(x, OFFMAP_LENGTH(8), OFFMAP_ALLOC_IF(0)));
  return 0;
}
