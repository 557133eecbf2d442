// omp_offload_after_fork.bad.c, corrected.
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  int x = 0, status;
  if (fork() == 0) {
#pragma omp target map(tofrom: x)
    x++;
    return 0;
  }
  wait(&status);
  return status != 0;
}
