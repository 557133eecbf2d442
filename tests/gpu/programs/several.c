/* Each GPU has its own copy of the data, and any thread can reach it. */
#include <assert.h>
#include <omp.h>

int main(void) {
  int devices = omp_get_num_devices(), value;
  assert(devices == 3);
  for (int d = 0; d < devices; d++) {
    value = 10 + d;
#pragma omp target enter data map(to : value) device(d)
  }
#pragma omp parallel for ordered num_threads(3)
  for (int d = 0; d < devices; d++) {
#pragma omp ordered
    {
#pragma omp target exit data map(from : value) device(d)
      assert(value == 10 + d);
    }
  }
  int *from = omp_target_alloc(sizeof value, 0), *to = omp_target_alloc(sizeof value, 2), back;
  assert(!omp_target_memcpy(from, &value, sizeof value, 0, 0, 0, devices));
  assert(!omp_target_memcpy(to, from, sizeof value, 0, 0, 2, 0));
  assert(!omp_target_memcpy(&back, to, sizeof value, 0, 0, devices, 2));
  assert(back == value);
}
