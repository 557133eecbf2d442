// The update comes after the data region has ended.
int main(void) {
  double u[64];
#pragma acc data create(u)
  {
#pragma acc parallel loop present(u)
    for (int i = 0; i < 64; i++) u[i] = i;
  }
#pragma acc update self(u)
  return u[63] != 63;
}
