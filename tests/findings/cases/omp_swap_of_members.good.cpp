// omp_swap_of_members.bad.cpp, corrected.
#include <utility>

struct Buffers { int *front, *back; };

int main() {
  Buffers b{new int[8](), new int[8]()};
#pragma omp target enter data map(to: b, b.front[0:8], b.back[0:8])
  for (int step = 0; step < 2; step++) {
    int *from = step % 2 ? b.back : b.front, *to = step % 2 ? b.front : b.back;
#pragma omp target
    for (int i = 0; i < 8; i++) to[i] = from[i] + 1;
  }
}
