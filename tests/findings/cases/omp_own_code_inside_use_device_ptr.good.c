// It reads the host's copy.
// offmap: --check --allow device-pointer-on-host
int main(void) {
  int cells[8] = {7}, *halo = cells, first;
#pragma omp target enter data map(to: cells)
  first = halo[0];
  return first != 7;
}
