// omp_vector_mapped_shallowly.bad.cpp, corrected.
#include <vector>

int main() {
  std::vector<int> bins(64, 9);
  auto *p = bins.data();
#pragma omp target teams distribute map(tofrom: p[0:bins.size()])
  for (int i = 0; i < 64; i++) p[i] += i;
  return bins[63] != 72;
}
