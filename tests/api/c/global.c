#include "prelude.h"

int counter = 100;

static int *increment(void) {
  counter++;
  return &counter;
}

static void once(void **args) { assert(increment() == args[0] && counter == 1); }

static void in_a_loop(void **args) {
  for (int i = 0; i < 5; i++)
    assert(increment() == args[0]);
}

static void peek(void **args) { OFFMAP_ARG(args, 0, int) = counter; }

static int counter_on(int device) {
  int value;
  OFFMAP_OFFLOAD(peek, OFFMAP_OUT_VAR(value), OFFMAP_DEVICE(device));
  return value;
}

int main(int argc, char **argv) {
  if (CASE("stack"))
    OFFMAP_DECLARE(argc);
  OFFMAP_DECLARE(counter);
  counter = 0;
  OFFMAP_OFFLOAD(once, OFFMAP_INOUT_VAR(counter));
  printf("%d", counter);
  counter = 0;
  OFFMAP_OFFLOAD(in_a_loop, OFFMAP_INOUT_VAR(counter));
  printf(" %d:", counter);
  for (int device = -1; device < 4; device++)
    printf(" %d", counter_on(device));
}
