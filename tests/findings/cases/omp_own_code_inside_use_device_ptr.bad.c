// Host code reads through an address that is meant for a GPU-aware library.
// offmap: --check --allow device-pointer-on-host
int main(void) {
  int cells[8] = {7}, *halo = cells, first;
#pragma omp target enter data map(to: cells)
#pragma omp target data use_device_ptr(halo)
  first = halo[0];
  return first != 7;
}
