void scale(double *values, int n, double factor)
{
#pragma acc parallel loop copy(values[0:n])
    for (int i = 0; i < n; i++)
        values[i] *= factor;
}
