// A host routine is given the address of the device copy.
#include <cstring>

__attribute__((noipa)) static void send(const double *data, int count, double *wire) {
  std::memcpy(wire, data, count * sizeof *data);
}

int main() {
  double halo[32] = {1}, wire[32];
#pragma acc data copyin(halo)
  {
#pragma acc host_data use_device(halo)
    send(halo, 32, wire);
  }
  return wire[0] != 1;
}
