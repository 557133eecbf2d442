// An object is copied with the `unique_ptr` in it, but without the array that this owns.
#include <memory>

struct Field { std::unique_ptr<double[]> values; };

int main() {
  Field field{std::make_unique<double[]>(10)};
  double sum = 0;
#pragma acc parallel loop copyin(field) reduction(+:sum)
  for (int i = 0; i < 10; i++) sum += field.values[i];
  return sum != 0;
}
