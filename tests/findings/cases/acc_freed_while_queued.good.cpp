// acc_freed_while_queued.bad.cpp, corrected.
int main() {
  double *result = new double[256];
#pragma acc parallel loop copyout(result[0:256]) async(2)
  for (int i = 0; i < 256; i++) result[i] = i;
#pragma acc wait
  delete[] result;
#pragma acc wait(2)
}
