/* Memory that is kept for reuse never makes an allocation fail. The mock has 1024 MiB. */
#include <assert.h>
#include <openacc.h>

enum { MIB = 1 << 20, BLOCKS = 900 };

int main(void) {
  void *blocks[BLOCKS];
  for (int i = 0; i < BLOCKS; i++) assert(blocks[i] = acc_malloc(MIB));
  for (int i = 0; i < BLOCKS; i++) acc_free(blocks[i]);
  void *most = acc_malloc(1000 * MIB);
  assert(most && !acc_malloc(100 * MIB));
  acc_free(most);
}
