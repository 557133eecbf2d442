// A function returns with its local array still mapped, and a larger one takes its place.
__attribute__((noinline)) static void prepare(void) {
  double weights[32] = {0};
#pragma acc enter data copyin(weights)
}

__attribute__((noinline)) static int solve(void) {
  double field[256];
#pragma acc parallel loop copyout(field)
  for (int i = 0; i < 256; i++) field[i] = i;
  return field[255] != 255;
}

int main(void) {
  prepare();
  return solve();
}
