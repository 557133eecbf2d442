// A function returns while a copy to its own array is still queued.
static void sample(double *field) {
  double probe[512];
#pragma acc parallel loop present(field[0:512]) copyout(probe) async(1)
  for (int i = 0; i < 512; i++) probe[i] = field[i];
#pragma acc wait(1)
}

int main(void) {
  static double field[512];
#pragma acc enter data copyin(field)
  sample(field);
#pragma acc wait
  return 0;
}
