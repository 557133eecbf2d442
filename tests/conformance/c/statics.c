#include "case.h"

int declared[1] = {1};
#pragma acc declare copyin(declared)

int linked[1] = {1};
#pragma omp declare target link(linked)

#pragma acc routine seq
static void double_declared(void)
{
    declared[0] *= 2;
}

#pragma omp declare target
static void double_linked(void)
{
    linked[0] *= 2;
}
#pragma omp end declare target

/* Checks STATIC-1, STATIC-2. */
void a_declared_variable_has_one_copy_from_the_start(void)
{
    declared[0] = 100;
    assert(is_present(declared) && device_int(declared) == 1);
#pragma acc serial present(declared)
    declared[0] += 2, double_declared();
#pragma acc serial
    declared[0]++;
#pragma acc serial
    double_declared();
    assert(declared[0] == 100 && device_int(declared) == 14);
}

/* Checks STATIC-3. */
void only_updates_copy_a_declared_variable(void)
{
    declared[0] = 100;
#pragma acc serial copy(declared)
    double_declared();
    acc_copyin(declared, sizeof declared), acc_copyout_finalize(declared, sizeof declared);
    assert(declared[0] == 100 && device_int(declared) == 2);
#pragma acc update device(declared[0:1])
#pragma acc serial
    double_declared();
#pragma acc update self(declared[0:1])
    assert(declared[0] == 200);
}

/* Checks STATIC-4. */
void a_link_variable_is_mapped_as_other_data_is(void)
{
    assert(!is_present(linked));
    for (int value = 2; value < 4; value++) {
        linked[0] = value;
#pragma omp target map(linked)
        linked[0]++, double_linked();
        assert(linked[0] == 2 * (value + 1) && !is_present(linked));
    }
}

static int *declare_in_a_function(void)
{
    int local[1] = {1}, *address = local;
#pragma acc declare copy(local)
    assert(device_int(local) == 1);
    return address;
}

/* Checks STATIC-5, as libgomp. */
void a_local_declaration_lasts_for_its_scope(void)
{
    assert(!is_present(declare_in_a_function()));
}

/* Checks DEVICE-1, with --devices 2. */
void each_device_has_its_own_statics(void)
{
#pragma acc serial
    double_declared();
    acc_set_device_num(1, acc_device_nvidia);
    assert(device_int(declared) == 1);
}

/* Checks DEVICE-6. */
void a_shutdown_leaves_only_declared_variables(void)
{
    int a[1] = {1}, result = 0;
    acc_copyin(a, sizeof a);
#pragma acc serial copyout(result) async(1)
    result = 1;
    acc_shutdown(acc_device_nvidia);
    assert(result == 1 && !is_present(a) && is_present(declared));
}
