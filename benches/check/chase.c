/* Walks a list whose nodes are scattered over one mapped pool, and changes each node that it meets. */
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 1 << 20, STRIDE = 40503, LAPS = 12 };

struct node {
  struct node *next;
  long weight, visits, spare;
};

int main(void) {
  struct node *pool = calloc(NODES, sizeof *pool);
  long sum = 0;
  for (long i = 0; i < NODES; i++) pool[i].weight = i % 13;
#pragma acc data copy(pool[0:NODES])
  {
#pragma acc parallel loop present(pool[0:NODES])
    for (long i = 0; i < NODES; i++) pool[i].next = &pool[(i + STRIDE) % NODES];
    for (int lap = 0; lap < LAPS; lap++) {
#pragma acc serial present(pool[0:NODES]) copy(sum)
      {
        struct node *at = pool;
        for (long i = 0; i < NODES; i++, at = at->next) sum += at->weight + at->visits++;
      }
    }
  }
  printf("%zu %ld\n", NODES * sizeof *pool, sum + pool[NODES - 1].visits);
  fflush(stdout);
  getchar();
}
