/* A mistake that host fallback hides: this prints 1024 without a GPU, and crashes on one.
 *
 *     offmap run examples/unattached.c
 */
#include <stdio.h>
#include <stdlib.h>

struct grid {
    long n;
    double *cells;
};

int main(void)
{
    long n = 1024;
    double *buf = malloc(n * sizeof *buf), sum = 0;
    for (long i = 0; i < n; i++)
        buf[i] = 1;
    struct grid g = {n, buf};

#pragma acc enter data copyin(g, buf[0:n])

#pragma acc parallel loop present(g) reduction(+:sum)
    for (long i = 0; i < g.n; i++)
        sum += g.cells[i];

#pragma acc exit data delete(g, buf[0:n])

    printf("%g\n", sum);
    free(buf);
    return 0;
}
