// acc_shallow_copy_on_region.bad.c, corrected.
#include <stdlib.h>

typedef struct { int n; float *coefs; } vector;

int main(void) {
  vector v = {32, calloc(32, sizeof(float))};
#pragma acc data copy(v)
#pragma acc parallel loop copy(v.coefs[0:v.n])
  for (int i = 0; i < v.n; i++)
    v.coefs[i] = i;
  return v.coefs[31] != 31;
}
