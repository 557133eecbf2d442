#include "case.h"

#include <pthread.h>

/* Checks DEVICE-1, with --devices 2. */
void each_device_has_its_own_blocks(void)
{
    int a[1] = {1};
    acc_copyin(a, sizeof a), acc_copyin(a, sizeof a);
    acc_set_device_num(1, acc_device_nvidia);
    assert(!is_present(a));
    a[0] = 2;
    acc_copyin(a, sizeof a);
    assert(counts_are(a, 0, 1) && device_int(a) == 2);
    acc_set_device_num(0, acc_device_nvidia);
    assert(counts_are(a, 0, 2) && device_int(a) == 1);
}

/* Checks DEVICE-2, with --devices 2. */
void a_pointer_is_of_no_use_on_another_device(void)
{
    int *device = acc_malloc(sizeof *device);
    acc_set_device_num(1, acc_device_nvidia);
    expect("error[host-pointer-on-device]");
#pragma acc serial deviceptr(device)
    *device = 1;
}

static void *choose_device_two(void *unused)
{
    assert(acc_get_device_num(acc_device_nvidia) == 1);
    acc_set_device_num(2, acc_device_nvidia);
    return unused;
}

/* Checks DEVICE-3, with --devices 3. */
void each_thread_has_its_current_device(void)
{
    pthread_t thread;
    acc_set_device_num(1, acc_device_nvidia);
    pthread_create(&thread, NULL, choose_device_two, NULL), pthread_join(thread, NULL);
    assert(acc_get_device_num(acc_device_nvidia) == 1);
    expect("error[invalid-argument]");
    acc_set_device_num(3, acc_device_nvidia);
}

/* Checks DEVICE-4, as libgomp. */
void the_device_answers_to_nvidia(void)
{
    int there;
    assert(acc_get_device_type() == acc_device_nvidia && acc_on_device(acc_device_host));
    assert(acc_get_num_devices(acc_device_not_host) == 1 && !acc_get_num_devices(acc_device_radeon));
#pragma acc serial copyout(there)
    there = acc_on_device(acc_device_nvidia) && acc_on_device(acc_device_not_host)
        && !acc_on_device(acc_device_host);
    assert(there);
}

/* Checks DEVICE-5, as libgomp. */
void the_host_runs_a_region_on_its_own_memory(void)
{
    int a[1] = {1};
#pragma acc enter data copyin(a) if(0)
#pragma acc serial copyin(a) if(0)
    a[0]++;
    acc_set_device_type(acc_device_host);
#pragma acc enter data copyin(a)
#pragma acc serial copyin(a)
    a[0]++;
    acc_set_device_type(acc_device_nvidia);
    assert(a[0] == 3 && !is_present(a));
}

/* Checks DEVICE-7, with --devices 2. */
void openmp_numbers_the_host_last(void)
{
    int number[3];
    assert(omp_get_num_devices() == 2 && omp_get_initial_device() == 2);
    omp_set_default_device(1);
    for (int device = 0; device < 3; device++) {
#pragma omp target device(device) map(from: number[device:1])
        number[device] = omp_get_device_num();
        assert(number[device] == device && omp_get_default_device() == 1);
    }
    expect("warning[host-fallback]");
#pragma omp target device(3) map(to: number)
    number[0] = omp_is_initial_device();
    assert(number[0]);
}

static void increment_in_openmp(int *a)
{
#pragma omp target map(a[0:1])
    a[0]++;
}

static void exit_in_openmp(int *a)
{
#pragma omp target exit data map(from: a[0:1])
}

/* Checks DEVICE-8. */
void the_models_share_their_blocks(void)
{
    int a[1] = {1};
#pragma acc data copyin(a)
    {
        increment_in_openmp(a);
#pragma acc exit data delete(a) finalize
        assert(a[0] == 1 && device_int(a) == 2);
        exit_in_openmp(a);
        assert(a[0] == 2 && !is_present(a));
    }
}
