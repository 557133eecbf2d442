/* Runs the case that its argument names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <openacc.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void (*run)(void) = dlsym(RTLD_DEFAULT, argv[argc - 1]);
    /* libgomp cannot start OpenACC on a device that OpenMP has started. */
    acc_init(acc_device_default);
    run();
    puts("done");
}
