#include <openacc.h>
#include <stdlib.h>

int main(void) {
  int counts[8] = {0};
  void *memory = acc_malloc(sizeof counts);
  acc_map_data(counts, memory, sizeof counts);
#pragma acc parallel loop present(counts)
  for (int i = 0; i < 8; i++) counts[i] = i;
#pragma acc update self(counts)
  acc_unmap_data(counts);
  acc_free(memory);
  return counts[7] == 7 ? EXIT_SUCCESS : EXIT_FAILURE;
}
