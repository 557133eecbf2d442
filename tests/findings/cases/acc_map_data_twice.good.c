// acc_map_data_twice.bad.c, corrected.
#include <openacc.h>

int main(void) {
  int a[16], b[16];
  char *pool = acc_malloc(sizeof a + sizeof b);
  acc_map_data(a, pool, sizeof a);
  acc_map_data(b, pool + sizeof a, sizeof b);
  return 0;
}
