// Correct, and fails under host fallback.
#include <cstdio>
#include <omp.h>

extern "C" void scale(double *values, int n, double factor);

int main()
{
    double values[] = {1, 2};
    scale(values, 2, 3);
    int on_host = 1;
#pragma omp target map(from: on_host)
    on_host = omp_is_initial_device();
    std::printf("scaled to %g\n", values[1]);
    return on_host;
}
