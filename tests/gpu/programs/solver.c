/* A solver that needlessly copies its grid in every step. */
#include <assert.h>
#include <openacc.h>

enum { CELLS = 1 << 20, STEPS = 20 };
static double grid[CELLS];

int main(void) {
  for (int step = 0; step < STEPS; step++) {
    int queue = step % 2 ? acc_async_sync : 1;
#pragma acc parallel loop copy(grid) async(queue)
    for (int i = 0; i < CELLS; i++) grid[i] += i;
#pragma acc wait
  }
  assert(grid[CELLS - 1] == STEPS * (CELLS - 1.0));
}
