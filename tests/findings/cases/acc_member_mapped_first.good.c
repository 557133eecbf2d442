// acc_member_mapped_first.bad.c, corrected.
#include <stdlib.h>

struct list { int length; int *items; };

int main(void) {
  struct list l = {8, calloc(8, sizeof(int))};
#pragma acc enter data copyin(l)
#pragma acc enter data copyin(l.items[0:8])
  return 0;
}
