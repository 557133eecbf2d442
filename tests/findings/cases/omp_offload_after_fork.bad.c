// A child offloads, although its parent has used the device.
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  int x = 0, status;
#pragma omp target map(tofrom: x)
  x++;
  if (fork() == 0) {
#pragma omp target map(tofrom: x)
    x++;
    return 0;
  }
  wait(&status);
  return status != 0;
}
