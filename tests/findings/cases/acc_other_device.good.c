// The data is mapped before the device is chosen. offmap: --devices 2
#include <openacc.h>

int main(void) {
  int a[8] = {0};
  acc_set_device_num(1, acc_device_default);
#pragma acc enter data copyin(a)
#pragma acc parallel loop present(a)
  for (int i = 0; i < 8; i++) a[i] = i;
  return 0;
}
