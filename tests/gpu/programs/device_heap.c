/* Blocks from `malloc` in a region are distinct, and those kept for reuse never crowd others out. */
#include <assert.h>
#include <stdlib.h>

enum { BLOCK = 8 << 10 };

static int churn(int round) {
  int wrong = 0;
#pragma omp target teams distribute parallel for reduction(+ : wrong) num_teams(64)
  for (int i = 0; i < 4096; i++) {
    int n = 1 + (i * 37 + round) % 300;
    volatile int *cells = malloc(n * sizeof *cells);
    for (int j = 0; j < n; j++) cells[j] = i;
    for (int j = 0; j < n; j++) wrong += cells[j] != i;
    free((void *)cells);
  }
  return wrong;
}

static void fill_the_shelf(void) {
#pragma omp target teams num_teams(256)
  {
    void *volatile block = malloc(BLOCK);
    free(block);
  }
}

static int blocks_that_fit(void) {
  int count = 0;
#pragma omp target map(count)
  {
    void **last = NULL, **next;
    for (; (next = malloc(BLOCK)); last = next, count++) *next = last;
    for (; last; last = next) next = *last, free(last);
  }
  return count;
}

int main(void) {
  int at_first = blocks_that_fit();
  for (int round = 0; round < 100; round++) assert(churn(round) == 0);
  fill_the_shelf();
  assert(at_first > 256 && blocks_that_fit() > at_first - 16);
}
