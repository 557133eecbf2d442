// acc_update_after_region.bad.c, corrected.
int main(void) {
  double u[64];
#pragma acc data create(u)
  {
#pragma acc parallel loop present(u)
    for (int i = 0; i < 64; i++) u[i] = i;
#pragma acc update self(u)
  }
  return u[63] != 63;
}
