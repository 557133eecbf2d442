// acc_unmap_copied_data.bad.c, corrected.
#include <openacc.h>

int main(void) {
  float table[16] = {0};
  acc_copyin(table, sizeof table);
  acc_delete(table, sizeof table);
  return 0;
}
