// acc_realloc_while_mapped.bad.c, corrected.
#include <stdlib.h>

int main(void) {
  int n = 64;
  int *items = calloc(n, sizeof *items);
#pragma acc enter data copyin(items[0:n])
#pragma acc exit data delete(items[0:n])
  items = realloc(items, (n + 2) * sizeof *items);
#pragma acc enter data copyin(items[0:n + 2])
  return 0;
}
