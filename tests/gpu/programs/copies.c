/* Copies of every size that takes a route of its own, with and without a queue, in reused memory. */
#include <assert.h>
#include <openacc.h>
#include <stdlib.h>
#include <string.h>

static void paint(unsigned char *bytes, size_t n, int seed) {
  for (size_t i = 0; i < n; i++) bytes[i] = i % 251 + seed;
}

static void round_trip(size_t n, int queue) {
  unsigned char *bytes = malloc(n + 1), *expected = malloc(n), *a = bytes + 1;
  /* A small write that may still be waiting when its memory is used again. */
  paint(a, n, 9);
#pragma acc enter data create(a[0:n])
#pragma acc update device(a[0:1])
#pragma acc exit data delete(a[0:n])

  paint(a, n, 1);
  paint(expected, n, 1);
#pragma acc enter data copyin(a[0:n]) async(queue)
  acc_wait(queue);
  expected[n / 2] = a[n / 2] = 255;
#pragma acc update device(a[n / 2:1])
  memset(a, 0, n);
#pragma acc exit data copyout(a[0:n]) async(queue)
  acc_wait(queue);
  assert(!memcmp(a, expected, n));
  free(bytes);
  free(expected);
}

int main(void) {
  size_t sizes[] = {1, 255, 4097, 16 << 10, (16 << 10) + 1, 600 << 10, 3 << 20, (21 << 20) + 3};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    round_trip(sizes[i], acc_async_sync);
    round_trip(sizes[i], 1);
  }
}
