/* A compute-bound Jacobi solver: two regions and a reduction in each step, on resident grids. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 512, STEPS = 1000 };

int main(void) {
  double *grid = calloc(N * N, sizeof *grid), *next = calloc(N * N, sizeof *next), change = 0;
  for (int i = 0; i < N * N; i++) grid[i] = 1 + i % 7;
#pragma acc data copy(grid[0:N*N]) create(next[0:N*N])
  for (int step = 0; step < STEPS; step++) {
    change = 0;
#pragma acc parallel loop present(grid[0:N*N], next[0:N*N]) reduction(+:change)
    for (int row = 1; row < N - 1; row++)
      for (int i = row * N + 1; i < row * N + N - 1; i++) {
        next[i] = 0.25 * (grid[i - 1] + grid[i + 1] + grid[i - N] + grid[i + N]);
        change += fabs(next[i] - grid[i]);
      }
#pragma acc parallel loop present(grid[0:N*N], next[0:N*N])
    for (int row = 1; row < N - 1; row++)
      for (int i = row * N + 1; i < row * N + N - 1; i++) grid[i] = next[i];
  }
  printf("%.9g %.9g\n", change, grid[N * N / 2 + N / 2]);
}
