/* A GPU hands freed memory out again at once, so a stale address may lie in another block. */
#include <assert.h>
#include <openacc.h>

enum { BLOCKS = 4, LEN = 32 };

int main(void) {
  int host[BLOCKS][LEN] = {{1}, {2}, {3}, {4}}, *stale[BLOCKS];
  for (int i = 0; i < BLOCKS; i++) stale[i] = acc_malloc(sizeof *host);
  for (int i = 0; i < BLOCKS; i++) acc_free(stale[i]);
  acc_create(host, sizeof *host - 1), acc_delete(host, sizeof *host - 1);
  for (int i = 0; i < BLOCKS; i++) {
    acc_map_data(host[i], stale[i], sizeof *host);
    acc_update_device(host[i], sizeof *host);
    host[i][0] = 0;
  }
  for (int i = 0; i < BLOCKS; i++) {
    acc_update_self(host[i], sizeof *host);
    assert(host[i][0] == i + 1);
  }
}
