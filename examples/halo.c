/* Heat spreads round a ring that MPI ranks share. Each rank keeps its part on its own device,
 * and moves only the cells at the two ends.
 *
 *     mpirun -n 2 offmap run examples/halo.c
 */
#include <mpi.h>
#include <stdio.h>

enum { CELLS = 64, STEPS = 100 };

/* u[1] to u[CELLS] are this rank's. u[0] and u[CELLS + 1] are copies of its neighbours'. */
static void exchange(double *u, int left, int right)
{
#pragma acc update self(u[1:1])
#pragma acc update self(u[CELLS:1])
    MPI_Sendrecv(&u[1], 1, MPI_DOUBLE, left, 0, &u[CELLS + 1], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&u[CELLS], 1, MPI_DOUBLE, right, 1, &u[0], 1, MPI_DOUBLE, left, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma acc update device(u[0:1])
#pragma acc update device(u[CELLS + 1:1])
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    double u[CELLS + 2] = {0}, next[CELLS + 2];
    if (rank == 0)
        u[1] = 1000;

#pragma acc data copy(u) create(next)
    for (int t = 0; t < STEPS; t++) {
        exchange(u, (rank + ranks - 1) % ranks, (rank + 1) % ranks);
#pragma acc parallel loop
        for (int i = 1; i <= CELLS; i++)
            next[i] = (u[i - 1] + 2 * u[i] + u[i + 1]) / 4;
#pragma acc parallel loop
        for (int i = 1; i <= CELLS; i++)
            u[i] = next[i];
    }

    double mine = 0, total;
    for (int i = 1; i <= CELLS; i++)
        mine += u[i];
    MPI_Reduce(&mine, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("rank 0 of %d holds %.2f of %.2f\n", ranks, mine, total);

    MPI_Finalize();
    return 0;
}
