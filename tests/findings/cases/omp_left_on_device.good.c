// omp_left_on_device.bad.c, corrected.
// offmap: --warn still-mapped
static double grid[512], mask[64];

int main(void) {
#pragma omp target enter data map(to: mask)
#pragma omp target enter data map(to: grid)
#pragma omp target exit data map(delete: grid, mask)
  return 0;
}
