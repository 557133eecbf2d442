// acc_other_vendor.bad.c, corrected.
#include <openacc.h>

int main(void) {
  acc_init(acc_device_not_host);
  return 0;
}
