// The program asks for a kind of device that does not exist.
#include <openacc.h>

int main(void) {
  acc_init(acc_device_radeon);
  return 0;
}
