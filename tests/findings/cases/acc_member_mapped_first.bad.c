// A member's array is copied in before the structure that holds it.
#include <stdlib.h>

struct list { int length; int *items; };

int main(void) {
  struct list l = {8, calloc(8, sizeof(int))};
#pragma acc enter data copyin(l.items[0:8])
#pragma acc enter data copyin(l)
  return 0;
}
