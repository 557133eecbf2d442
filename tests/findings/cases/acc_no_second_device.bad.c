// The program asks for a device that does not exist.
#include <openacc.h>

int main(void) {
  acc_set_device_num(1, acc_device_nvidia);
  return 0;
}
