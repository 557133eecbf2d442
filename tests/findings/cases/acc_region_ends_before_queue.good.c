// acc_region_ends_before_queue.bad.c, corrected.
int main(void) {
  float a[64];
#pragma acc data copyout(a)
  {
    for (int half = 0; half < 2; half++) {
#pragma acc parallel loop async(half)
      for (int i = 0; i < 32; i++) a[32 * half + i] = i;
    }
#pragma acc wait
  }
  return a[63] != 31;
}
