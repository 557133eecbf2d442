/* A queued region that nothing waits for, and a handler that offloads as the program exits. */
#include <stdio.h>
#include <stdlib.h>

static int value = 7;

static void tidy_up(void) {
#pragma acc exit data delete(value)
}

int main(void) {
  atexit(tidy_up);
#pragma acc enter data copyin(value)
#pragma acc serial present(value) async
  printf("%d\n", value);
}
