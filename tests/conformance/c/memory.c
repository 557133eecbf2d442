#include "case.h"

/* Checks MEMORY-1, with --memory 1M. */
void the_capacity_is_a_limit(void)
{
    size_t most = 700 << 10;
    char *a = calloc(most, 1), *b = calloc(most, 1);
    acc_copyin(a, most), acc_delete(a, most);
    acc_copyin(b, most);
    expect("error[out-of-memory]");
    acc_copyin(a, most);
}

/* Checks MEMORY-2, MEMORY-3, as libgomp. */
void allocated_memory_is_copied_and_used_by_address(void)
{
    int a[2] = {1, 2}, *device = acc_malloc(sizeof a);
    acc_memcpy_to_device(device, a, sizeof a);
#pragma acc serial deviceptr(device)
    device[1] += device[0];
    acc_memcpy_from_device(a, device + 1, sizeof *a);
    assert(a[0] == 3 && !is_present(a) && !acc_malloc(0));
    acc_free(device), acc_free(NULL);
}

/* Checks MEMORY-2. */
void a_freed_address_is_no_argument(void)
{
    int *device = acc_malloc(sizeof *device);
    acc_free(device);
    expect("error[use-after-free]");
#pragma acc serial deviceptr(device)
    *device = 1;
}

/* Checks MEMORY-4, with --keep-going. */
void a_copy_stays_inside_a_live_allocation(void)
{
    int a[2] = {1, 2}, *device = acc_malloc(sizeof a);
    expect("error[out-of-bounds]");
    acc_memcpy_to_device(device + 1, a, sizeof a);
    acc_free(device);
    expect("error[use-after-free]");
    acc_memcpy_from_device(a, device, sizeof a);
    assert(a[0] == 1);
}

/* Checks MEMORY-5, with --keep-going. */
void only_an_unused_allocation_can_be_freed(void)
{
    int a[2], b[2], *device = acc_malloc(sizeof a);
    expect("error[invalid-free]");
    acc_free(acc_create(b, sizeof b));
    expect("error[invalid-free]");
    acc_free(device + 1);
    acc_map_data(a, device, sizeof a);
    expect("error[invalid-free]");
    acc_free(device);
    acc_unmap_data(a), acc_free(device);
    expect("error[invalid-free]");
    acc_free(device);
}

/* Checks MEMORY-6, MEMORY-8, as libgomp. */
void only_an_unmap_ends_a_users_mapping(void)
{
    int a[1] = {1}, two = 2, *device = acc_malloc(sizeof a);
    acc_memcpy_to_device(device, &two, sizeof two);
    acc_map_data(a, device, sizeof a);
    assert(counts_are(a, 0, 1) && acc_deviceptr(a) == device && device_int(a) == 2);
    acc_copyout(a, sizeof a), acc_delete_finalize(a, sizeof a);
    acc_copyin(a, sizeof a);
    assert(counts_are(a, 0, 2));
    acc_unmap_data(a);
    assert(!is_present(a) && a[0] == 1);
    acc_memcpy_from_device(a, device, sizeof a);
    assert(a[0] == 2);
}

/* Checks MEMORY-7, with --keep-going. */
void a_users_mapping_needs_free_room_on_both_sides(void)
{
    int a[2], b[2], *first = acc_malloc(sizeof a), *second = acc_malloc(sizeof a);
    acc_map_data(a, first, sizeof a);
    expect("error[already-present]");
    acc_map_data(&a[1], second, sizeof *a);
    expect("error[already-present]");
    acc_map_data(b, first + 1, sizeof *b);
    expect("error[out-of-bounds]");
    acc_map_data(b, second + 1, sizeof b);
    acc_free(second);
    expect("warning[mapped-onto-freed]");
    acc_map_data(b, second, sizeof b);
    assert(device_int(b) == POISON && acc_deviceptr(b) != second);
    acc_unmap_data(b);
    assert(!is_present(b));
}

/* Checks MEMORY-8, with --keep-going. */
void an_unmap_needs_the_start_of_a_users_mapping(void)
{
    int a[2], b[2];
    acc_map_data(a, acc_malloc(sizeof a), sizeof a), acc_create(b, sizeof b);
    expect("error[invalid-unmap]");
    acc_unmap_data(&a[1]);
    expect("error[invalid-unmap]");
    acc_unmap_data(b);
#pragma acc data present(a)
    acc_unmap_data(a);
    assert(!is_present(a) && is_present(b));
}
