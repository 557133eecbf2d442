// `acc_unmap_data` is used on data that `acc_copyin` mapped.
#include <openacc.h>

int main(void) {
  float table[16] = {0};
  acc_copyin(table, sizeof table);
  acc_unmap_data(table);
  return 0;
}
