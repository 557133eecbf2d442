/* OpenACC regions see batched writes, declared variables and one another's results. */
#include <assert.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 5000, LENGTH = 7 };
struct row { int *values; };

int scale = 2;
#pragma acc declare copyin(scale)

#pragma acc routine seq
static int scaled(int value) { return value * scale; }

static void deep_copy(void) {
  struct row *rows = malloc(ROWS * sizeof *rows);
#pragma acc enter data create(rows[0:ROWS])
  for (int i = 0; i < ROWS; i++) {
    struct row *row = &rows[i];
    row->values = malloc(LENGTH * sizeof(int));
    for (int j = 0; j < LENGTH; j++) row->values[j] = i;
#pragma acc enter data copyin(row->values[0:LENGTH])
  }
  scale = 3;
  acc_update_device(&scale, sizeof scale);
#pragma acc parallel loop present(rows[0:ROWS])
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < LENGTH; j++) rows[i].values[j] = scaled(rows[i].values[j]) + j;
  for (int i = ROWS; i--;) {
    struct row *row = &rows[i];
#pragma acc exit data copyout(row->values[0:LENGTH])
    for (int j = 0; j < LENGTH; j++) assert(row->values[j] == 3 * i + j);
  }
#pragma acc exit data delete(rows[0:ROWS])
}

/* Enough launches, with different tables, to use every staging buffer more than once. */
static void queues(void) {
  enum { STEPS = 20000 };
  static long cells[STEPS + 1];
#pragma acc data copy(cells)
  {
    for (int i = 0; i < STEPS; i++) {
      long *pair = &cells[i];
#pragma acc serial present(pair[0:2]) async(i % 2) wait(1 - i % 2)
      pair[1] = pair[0] + i;
    }
#pragma acc wait
  }
  assert(cells[STEPS] == (long)STEPS * (STEPS - 1) / 2);
}

int main(void) {
  deep_copy();
  queues();
#pragma acc serial
  printf("on the GPU: %d\n", acc_on_device(acc_device_nvidia));
}
