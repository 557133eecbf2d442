// acc_kernels_scalar_present.bad.c, corrected.
int main(void) {
  float total = 0;
#pragma acc data copy(total)
  {
#pragma acc kernels present(total)
    total += 1;
  }
  return total != 1;
}
