// One host array on several devices.
#include "case.h"

static int *on_both(void) {
  int *a = counting();
  for (int device = 0; device < 2; device++) {
#pragma omp target enter data map(to: a[0:N]) device(device)
  }
  return a;
}

// Case with --devices 2
void only_one_device_gets_the_update(void) {
  int *a = on_both();
  a[0] = 9; // shown
#pragma omp target update to(a[0:N]) device(0)
#pragma omp target device(0)
  a[1] = a[0];
#pragma omp target device(1)
  a[2] = a[0]; // finds stale-device-read
}

// Case with --devices 2
void only_one_device_is_asked_for_its_results(void) {
  int *a = on_both();
  for (int device = 0; device < 2; device++) {
#pragma omp target device(device)
    a[device] = -1;
  }
#pragma omp target update from(a[0:1]) device(0)
  sink = a[0];
  sink = a[1]; // finds stale-host-read
}

// Case with --devices 2
void a_halo_reaches_only_the_host(void) {
  int *a = on_both();
#pragma omp target device(0)
  a[5] = -1;
#pragma omp target update from(a[5:1]) device(0) // shown
#pragma omp target device(1)
  a[6] = a[5]; // finds stale-device-read
}

// Case with --devices 2
void halos_are_exchanged(void) {
  int *a = on_both();
  for (int step = 0; step < 3; step++) {
    for (int device = 0; device < 2; device++) {
#pragma omp target device(device)
      a[device] += a[!device] + 1;
    }
    for (int device = 0; device < 2; device++) {
#pragma omp target update from(a[device:1]) device(device)
#pragma omp target update to(a[device:1]) device(!device)
    }
  }
  assert(a[0] == 11 && a[1] == 11);
}

// Case with --devices 2
void one_buffer_serves_each_device_in_turn(void) {
  int *a = on_both();
  for (int step = 0; step < 2; step++) {
    for (int device = 0; device < 2; device++) {
      a[0] = 10 * step + device;
#pragma omp target update to(a[0:1]) device(device)
    }
    for (int device = 0; device < 2; device++) {
#pragma omp target device(device)
      a[1] = a[0];
    }
    for (int device = 0; device < 2; device++) {
#pragma omp target update from(a[1:1]) device(device)
      assert(a[1] == 10 * step + device);
    }
  }
}
