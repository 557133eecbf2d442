#include "prelude.h"

enum { N = 4 };

struct holder {
  int *array;
};

static struct holder *at_file_scope;
extern struct holder *elsewhere;

static struct holder **in_a_function(void) {
  static struct holder *holder;
  return &holder;
}

static void store(void **args) {
  OFFMAP_ARG(args, 0, struct holder *)->array = OFFMAP_ARG(args, 1, int *);
}

static void work(void **args) {
  int *array = OFFMAP_ARG(args, 0, struct holder *)->array;
  for (int i = 0; i < N; i++)
    array[i] *= 2;
}

static void first(struct holder **holder, int *array, int frees) {
  OFFMAP_OFFLOAD(store, OFFMAP_NOCOPY(*holder, ALLOC), OFFMAP_IN(array, OFFMAP_LENGTH(N), OFFMAP_FREE_IF(frees)));
}

static void second(struct holder **holder) {
  OFFMAP_OFFLOAD(work, OFFMAP_NOCOPY(*holder));
}

static void third(struct holder **holder, int *array) {
  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_OUT(array, OFFMAP_LENGTH(N), REUSE), OFFMAP_NOCOPY(*holder, FREE));
}

static void all_three(struct holder **holder, int frees) {
  int array[N] = {1, 2, 3, 4};
  struct holder storage;
  *holder = &storage;
  first(holder, array, frees);
  second(holder);
  third(holder, array);
  assert(array[N - 1] == 8 && !offmap_dynamic_count(array) && !offmap_dynamic_count(&storage));
}

int main(int argc, char **argv) {
  struct holder *local;
  OFFMAP_DECLARE(at_file_scope);
  OFFMAP_DECLARE(*in_a_function());
  OFFMAP_DECLARE(elsewhere);
  all_three(&at_file_scope, 0);
  all_three(in_a_function(), 0);
  all_three(&elsewhere, 0);
  puts("ok");
  if (CASE("local"))
    all_three(&local, 0);
  if (CASE("freed"))
    all_three(&at_file_scope, 1);
}
