// omp_device_address_outlives_region.bad.c, corrected.
int main(void) {
  int a[16] = {0}, *p = a, *on_device;
#pragma omp target data map(tofrom: p[0:16])
  {
#pragma omp target data use_device_ptr(p)
    on_device = p;
#pragma omp target is_device_ptr(on_device)
  on_device[0] = 1;
  }
  return a[0] != 1;
}
