// acc_kernels_scalar_present.bad.c, corrected.
int main(void) {
  float total = 0;
#pragma acc enter data copyin(total)
#pragma acc kernels present(total)
  total += 1;
#pragma acc exit data copyout(total)
  return total != 1;
}
