// acc_target_deleted_while_attached.bad.c, corrected.
#include <stdlib.h>

struct view { int *items; };

int main(void) {
  int *pool = calloc(64, sizeof *pool), first;
  struct view v = {pool};
#pragma acc enter data copyin(v, pool[0:64])
#pragma acc enter data attach(v.items)
#pragma acc serial present(v) copyout(first)
  first = v.items[0];
#pragma acc exit data delete(pool[0:64])
  return first;
}
