// The array is copied in too.
// offmap: --check
int main(void) {
  double u[8] = {1};
#pragma omp target map(tofrom: u)
  for (int i = 1; i < 8; i++) u[i] = 0;
  return u[0] != 1;
}
