// omp_pointer_set_after_mapping.bad.c, corrected.
#include <stdlib.h>

struct queue { int length; int *slots; };

int main(void) {
  struct queue q = {4, NULL};
#pragma omp target enter data map(to: q)
  q.slots = calloc(q.length, sizeof *q.slots);
#pragma omp target map(tofrom: q.slots[0:q.length])
  for (int i = 0; i < q.length; i++) q.slots[i] = 1;
  return q.slots[3] != 1;
}
