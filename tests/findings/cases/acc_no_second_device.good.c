// acc_no_second_device.bad.c, corrected.
#include <openacc.h>

int main(void) {
  acc_set_device_num(1 % acc_get_num_devices(acc_device_nvidia), acc_device_nvidia);
  return 0;
}
