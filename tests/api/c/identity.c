#include "prelude.h"

enum { SLICES = 4, N = 3 };
int *global;

static void locate(void **args) {
  OFFMAP_ARG(args, 1, uintptr_t) = (uintptr_t)OFFMAP_ARG(args, 0, int *);
}

static void fill(void **args) {
  assert(args[0] == args[1]);
  for (int i = 0; i < N; i++)
    OFFMAP_ARG(args, 0, int *)[i] = OFFMAP_ARG(args, 2, int);
}

#define EACH_SLICE for (int slice = 0; *p = array + slice * N, slice < SLICES; slice++)

#define REUSE_WITH(ITEM)                                                                           \
  EACH_SLICE {                                                                                     \
    OFFMAP_OFFLOAD(locate, ITEM(*p, OFFMAP_LENGTH(N), REUSE, RETAIN), OFFMAP_OUT_VAR(address));    \
    assert(address == addresses[slice]);                                                           \
    OFFMAP_OFFLOAD_TRANSFER(ITEM(*p, OFFMAP_LENGTH(N), REUSE, RETAIN));                            \
  }

static void walk(int **p) {
  int array[SLICES * N] = {0};
  uintptr_t addresses[SLICES], address;
  EACH_SLICE OFFMAP_OFFLOAD(locate, OFFMAP_IN(*p, OFFMAP_LENGTH(N), ALLOC, RETAIN),
                            OFFMAP_OUT_VAR(addresses[slice]));
  assert(addresses[0] != addresses[SLICES - 1]);
  REUSE_WITH(OFFMAP_IN)
  REUSE_WITH(OFFMAP_OUT)
  REUSE_WITH(OFFMAP_INOUT)

  EACH_SLICE OFFMAP_OFFLOAD(fill, OFFMAP_IN(*p, OFFMAP_LENGTH(0), REUSE, RETAIN),
                            OFFMAP_OUT(*p, OFFMAP_LENGTH(N), REUSE, RETAIN), OFFMAP_IN_VAR(slice));
  EACH_SLICE assert((*p)[N - 1] == slice);
  memset(array, -1, sizeof array);
  EACH_SLICE OFFMAP_OFFLOAD_TRANSFER(OFFMAP_INOUT(*p, OFFMAP_LENGTH(0), REUSE, RETAIN));
  EACH_SLICE assert(**p == -1);
  EACH_SLICE OFFMAP_OFFLOAD_TRANSFER(OFFMAP_OUT(*p, OFFMAP_LENGTH(N), REUSE, FREE));
  EACH_SLICE assert(**p == slice && offmap_dynamic_count(*p) == 0);
}

int main(int argc, char **argv) {
  int values[N] = {0}, *local = values;
  if (CASE("absent"))
    OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN(local, OFFMAP_LENGTH(0), REUSE, RETAIN));
  if (CASE("longer")) {
    OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN(local, RETAIN));
    OFFMAP_OFFLOAD_TRANSFER(OFFMAP_OUT(local, OFFMAP_LENGTH(2), REUSE));
  }
  walk(&local);
  walk(&global);
  assert(offmap_block_count() == 0);
  OFFMAP_DECLARE(global);
  walk(&global);
  puts("ok");
}
