#include "prelude.h"

int main(void) {
  int values[4] = {0};
  struct {
    long n;
    int *p;
  } s = {4, values};

  assert(offmap_get_pointer_update() == OFFMAP_POINTER_IGNORE);
  offmap_set_pointer_update(OFFMAP_POINTER_INCREMENT);
  assert(offmap_get_pointer_update() == OFFMAP_POINTER_INCREMENT);

#pragma acc enter data copyin(s)
#pragma omp target enter data map(to: s)
#pragma acc data copy(s.p[0:4])
#pragma omp target data map(s.p[0:4])
  {
    assert(offmap_attachment_count(&s.p) == 1 && offmap_attachment_count(&s.n) == 0);
    assert(offmap_structured_count(&values[3]) == 1 && offmap_dynamic_count(values) == 0);
    assert(offmap_dynamic_count(&s.p) == 1 && offmap_block_count() == 2);
    offmap_dump(stdout);
  }
  assert(offmap_structured_count(values) == 0 && offmap_structured_count(NULL) == 0);
}
