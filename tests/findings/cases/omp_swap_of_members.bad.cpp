// Two attached members are swapped on the host only.
#include <utility>

struct Buffers { int *front, *back; };

int main() {
  Buffers b{new int[8](), new int[8]()};
#pragma omp target enter data map(to: b, b.front[0:8], b.back[0:8])
  for (int step = 0; step < 2; step++) {
#pragma omp target
    for (int i = 0; i < 8; i++) b.back[i] = b.front[i] + 1;
    std::swap(b.front, b.back);
  }
}
