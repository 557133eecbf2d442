/* OpenMP regions get the teams that they ask for, from several host threads at once. */
#include <assert.h>
#include <omp.h>

int main(void) {
#pragma omp parallel for num_threads(4)
  for (int asked = 1; asked <= 64; asked++) {
    int teams = 0, device = -1;
    long sum = 0;
#pragma omp target teams distribute parallel for num_teams(asked) thread_limit(asked % 8 + 1) \
    reduction(+ : sum) map(teams, device)
    for (int i = 0; i < 10000; i++) {
      if (i == 0) teams = omp_get_num_teams(), device = omp_get_device_num();
      sum += i;
    }
    assert(teams == asked && device == 0 && sum == 49995000);
  }
}
