// The host sets an element inside a `copy` region, whose end overwrites it.
// offmap: --check
int main(void) {
  double u[8] = {0};
#pragma acc data copy(u)
  {
#pragma acc parallel loop
    for (int i = 1; i < 8; i++) u[i] = i;
    u[0] = 100;
  }
  return u[0] != 100;
}
