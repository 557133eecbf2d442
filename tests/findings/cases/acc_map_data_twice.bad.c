// Two arrays are mapped onto the same part of a pool.
#include <openacc.h>

int main(void) {
  int a[16], b[16];
  char *pool = acc_malloc(sizeof a + sizeof b);
  acc_map_data(a, pool, sizeof a);
  acc_map_data(b, pool, sizeof b);
  return 0;
}
