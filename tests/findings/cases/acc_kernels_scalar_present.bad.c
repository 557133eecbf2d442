// A scalar is present when a `kernels` region maps it implicitly.
int main(void) {
  float total = 0;
#pragma acc data copy(total)
  {
#pragma acc kernels
    total += 1;
  }
  return total != 1;
}
