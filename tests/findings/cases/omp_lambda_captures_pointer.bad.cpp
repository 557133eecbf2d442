// A lambda carries a host pointer into a region.
template <class Body> void forall(int n, Body body) {
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) body(i);
}

int main() {
  double *a = new double[64]();
  forall(64, [=](int i) { a[i] = i; });
  return a[63] != 63;
}
