#include "prelude.h"

enum { N = 4 };

static void used(int *x) {
#pragma acc serial deviceptr(x)
#pragma omp target is_device_ptr(x)
  x[1] = 7;
}

static void sized(int *x) {
#pragma acc serial copy(x[0:N])
#pragma omp target map(x[0:N])
  x[1] = 7;
}

static void present(int *x) {
#pragma acc serial present(x[0:N])
  x[1] = 7;
}

static void implicit(int *x) {
#pragma omp target
  x[1] = 7;
}

int main(int argc, char **argv) {
  int values[N] = {0}, *x = values;
#pragma acc data copy(x[0:N])
#pragma omp target data map(x[0:N])
  {
#pragma acc host_data use_device(x)
#pragma omp target data use_device_ptr(x)
    (CASE("sized") ? sized : CASE("present") ? present : CASE("implicit") ? implicit : used)(x);
  }
  printf("%d\n", values[1]);
}
