// acc_smart_pointer_member.bad.cpp, corrected.
#include <memory>

struct Field { std::unique_ptr<double[]> values; };

int main() {
  Field field{std::make_unique<double[]>(10)};
  double sum = 0;
  auto *p = field.values.get();
#pragma acc parallel loop copyin(p[0:10]) reduction(+:sum)
  for (int i = 0; i < 10; i++) sum += p[i];
  return sum != 0;
}
