/* Heat spreads along a rod. A correct OpenACC program, with a deep copy of a struct.
 *
 *     offmap run examples/heat.c
 */
#include <stdio.h>
#include <stdlib.h>

struct rod {
    int n;
    double *now, *next;
};

static void step(struct rod *rod)
{
#pragma acc parallel loop present(rod[0:1])
    for (int i = 1; i < rod->n - 1; i++)
        rod->next[i] = (rod->now[i - 1] + 2 * rod->now[i] + rod->now[i + 1]) / 4;

#pragma acc parallel loop present(rod[0:1])
    for (int i = 1; i < rod->n - 1; i++)
        rod->now[i] = rod->next[i];
}

int main(void)
{
    int n = 1001, steps = 500;
    struct rod rod = {n, calloc(n, sizeof(double)), calloc(n, sizeof(double))};
    if (!rod.now || !rod.next)
        return 1;
    rod.now[n / 2] = 1000;

    /* The struct goes first, so that mapping each member also attaches its pointer. */
#pragma acc data copyin(rod)
#pragma acc data copy(rod.now[0:n]) create(rod.next[0:n])
    for (int t = 0; t < steps; t++)
        step(&rod);

    double total = 0;
    for (int i = 0; i < n; i++)
        total += rod.now[i];
    printf("after %d steps: peak %.2f, total %.2f\n", steps, rod.now[n / 2], total);

    free(rod.now);
    free(rod.next);
    return 0;
}
