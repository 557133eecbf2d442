// Two arrays are never unmapped.
// offmap: --warn still-mapped
static double grid[512], mask[64];

int main(void) {
#pragma omp target enter data map(to: mask)
#pragma omp target enter data map(to: grid)
  return 0;
}
