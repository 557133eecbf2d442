// acc_region_ends_before_queue.bad.c, corrected.
int main(void) {
  float a[64];
#pragma acc data copyout(a)
  {
    for (int step = 0; step < 2; step++) {
#pragma acc parallel loop async
      for (int i = 0; i < 64; i++) a[i] = i;
    }
#pragma acc wait
  }
  return a[63] != 63;
}
