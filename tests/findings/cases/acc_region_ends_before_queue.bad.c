// A data region ends while a region inside it is still queued.
int main(void) {
  float a[64];
#pragma acc data copyout(a)
  {
    for (int half = 0; half < 2; half++) {
#pragma acc parallel loop async(half)
      for (int i = 0; i < 32; i++) a[32 * half + i] = i;
    }
  }
  return a[63] != 31;
}
