// acc_host_copy_inside_host_data.bad.cpp, corrected.
#include <cstring>

__attribute__((noipa)) static void send(const double *data, int count, double *wire) {
  std::memcpy(wire, data, count * sizeof *data);
}

int main() {
  double halo[32] = {1}, wire[32];
#pragma acc data copyin(halo)
  {
#pragma acc update self(halo)
    send(halo, 32, wire);
  }
  return wire[0] != 1;
}
