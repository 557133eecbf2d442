#include "case.h"

/* Checks DATA-1, as libgomp. */
void each_side_has_its_own_copy(void)
{
    int a[2] = {1, 2}, seen;
    acc_copyin(a, sizeof a);
    a[0] = 10;
#pragma acc serial present(a) copyout(seen)
    seen = a[0], a[1] = 20;
    assert(seen == 1 && a[1] == 2 && device_int(&a[1]) == 20);
}

/* Checks DATA-2. */
void only_copyin_and_copy_fill_a_new_block(void)
{
    int a = 1, b = 2, c = 3, d = 4;
#pragma acc data copyin(a) copy(b) create(c) copyout(d)
    {
        assert(device_int(&a) == 1 && device_int(&b) == 2);
        assert(device_int(&c) == POISON && device_int(&d) == POISON);
    }
    assert(c == 3 && d == POISON);
}

/* Checks DATA-3, DATA-4, DATA-5, as libgomp. */
void data_moves_only_with_its_block(void)
{
    int a[1] = {1};
#pragma acc enter data copyin(a)
    a[0] = 2;
    acc_copyin(a, sizeof a);
    assert(counts_are(a, 0, 2) && device_int(a) == 1);
#pragma acc data copy(a)
    {
#pragma acc serial copy(a)
        a[0] += 10;
        assert(counts_are(a, 1, 2));
#pragma acc exit data copyout(a)
        acc_copyout(a, sizeof a);
        assert(counts_are(a, 1, 0) && a[0] == 2);
    }
    assert(!is_present(a) && a[0] == 11);
}

/* Checks DATA-5, as libgomp. */
void a_region_does_not_copy_back_what_was_entered_inside_it(void)
{
    int a[1] = {1};
#pragma acc data copy(a)
    {
        acc_create(a, sizeof a);
        a[0] = 2;
    }
    assert(counts_are(a, 0, 1) && a[0] == 2);
    acc_delete(a, sizeof a);
    assert(!is_present(a) && a[0] == 2);
}

/* Checks DATA-6, as libgomp. */
void an_exit_without_an_entry_does_nothing(void)
{
    int a[1] = {1};
#pragma acc exit data copyout(a)
#pragma acc data copyin(a)
    {
        a[0] = 2;
#pragma acc exit data copyout(a)
        assert(counts_are(a, 1, 0) && a[0] == 2);
    }
}

/* Checks DATA-7, as libgomp. */
void finalize_drops_every_dynamic_reference(void)
{
    int a[1] = {1};
    acc_copyin(a, sizeof a), acc_copyin(a, sizeof a);
    a[0] = 2;
#pragma acc data present(a)
    {
#pragma acc exit data copyout(a) finalize
        assert(counts_are(a, 1, 0) && a[0] == 2);
        acc_copyin(a, sizeof a), acc_copyin(a, sizeof a);
    }
    acc_copyout_finalize(a, sizeof a);
    assert(!is_present(a) && a[0] == 1);
}

/* Checks DATA-8, as libgomp. */
void a_region_releases_what_it_entered_with(void)
{
    int a[1] = {1}, b[1] = {2}, *p = a;
    acc_copyin(b, sizeof b);
#pragma acc data copy(p[0:1])
    {
        p = b;
        a[0] = 10;
    }
    assert(!is_present(a) && a[0] == 1 && counts_are(b, 0, 1));
}

/* Checks DATA-9. */
void present_counts_or_fails(void)
{
    int a[1] = {1};
    acc_copyin(a, sizeof a);
#pragma acc data present(a)
    {
        acc_delete(a, sizeof a);
        assert(counts_are(a, 1, 0));
    }
    expect("error[not-present]");
#pragma acc data present(a)
    {}
}

/* Checks DATA-10, as libgomp. */
void no_create_counts_only_what_is_there(void)
{
    int a[1] = {1}, b[1] = {2};
    acc_copyin(a, sizeof a);
#pragma acc data no_create(a, b)
    assert(counts_are(a, 1, 1) && !is_present(b));
}

/* Checks DATA-11, as libgomp. */
void an_update_copies_its_section(void)
{
    int a[3] = {1, 2, 3}, *same = a, absent = 0;
    acc_copyin(a, sizeof a), acc_copyin(a, sizeof a);
    a[0] = 10, a[1] = 20, a[2] = 30;
#pragma acc update device(a[0:1]) self(same[2:1]) device(absent) if_present
    assert(device_int(&a[0]) == 10 && device_int(&a[1]) == 2 && a[1] == 20 && a[2] == 3);
    assert(counts_are(a, 0, 2) && !is_present(&absent));
}

/* Checks DATA-11. */
void an_update_of_absent_data_fails(void)
{
    int a[1] = {1};
    expect("error[not-present]");
#pragma acc update self(a)
}

/* Checks DATA-12, DATA-14, with --keep-going. */
void a_failed_construct_changes_nothing(void)
{
    int a[4] = {1, 2, 3, 4}, b[1] = {5}, c[1] = {6}, d[1] = {7};
#pragma acc enter data copyin(a[0:2], b)
    b[0] = 50;
    expect("error[partly-present]");
#pragma acc enter data copyin(b, c, a[1:2], d)
    expect("error[partly-present]");
#pragma acc exit data copyout(b, a[0:3])
    expect("error[not-present]");
#pragma acc update device(c, b, d)
    assert(counts_are(a, 0, 1) && counts_are(b, 0, 1) && !is_present(c) && !is_present(d));
    assert(b[0] == 50 && device_int(b) == 5);
}

/* Checks DATA-13, as libgomp. */
void a_section_stands_for_its_block(void)
{
    int a[3] = {1, 2, 3};
#pragma acc enter data copyin(a)
#pragma acc enter data copyin(a[2:1])
    assert(counts_are(a, 0, 2));
    a[0] = a[1] = a[2] = 0;
#pragma acc exit data copyout(a[0:1])
#pragma acc exit data copyout(a[1:1])
    assert(!is_present(&a[2]) && a[0] == 0 && a[1] == 2 && a[2] == 0);
}

/* Checks DATA-14, with --keep-going. */
void routines_refuse_what_is_partly_present(void)
{
    int a[6] = {0};
    acc_copyin(&a[1], 8), acc_copyin(&a[3], 8);
    expect("error[partly-present]");
    acc_copyin(&a[0], 8);
    expect("error[partly-present]");
    acc_update_device(&a[4], 8);
    expect("error[partly-present]");
    acc_delete(&a[1], 16);
    assert(!acc_is_present(&a[1], 16) && counts_are(&a[1], 0, 1) && counts_are(&a[3], 0, 1));
}

/* Checks DATA-15, unlike libgomp. */
void overlapping_clauses_share_a_block(void)
{
    int a[4] = {1, 2, 3, 4}, *low = a, *high = a, *last = a;
#pragma acc data copyin(low[0:2]) copy(high[1:2]) copyin(last[3:1])
    {
        assert(acc_is_present(a, 12) && !acc_is_present(a, 16) && counts_are(a, 2, 0));
        a[0] = a[1] = a[2] = 0;
    }
    assert(a[0] == 0 && a[1] == 2 && a[2] == 3);
}

/* Checks DATA-16, unlike libgomp. */
void an_empty_section_maps_nothing(void)
{
    int a[1] = {1};
    expect("warning[libgomp-rejects]");
    acc_copyin(a, 0);
    assert(!is_present(a));
    acc_copyin(a, sizeof a);
    assert(!acc_is_present(a, 0));
}

/* Checks DATA-17, as libgomp. */
void a_copy_is_aligned_as_its_type(void)
{
    char first = 0;
    struct { _Alignas(64) int x; } aligned = {1};
#pragma acc data copyin(first, aligned)
    assert((uintptr_t)acc_deviceptr(&aligned) % 64 == 0);
}

struct record {
    int first, middle[64], last;
};

/* Checks DATA-18, as libgomp. */
void members_keep_their_offsets(void)
{
    struct record r = {.first = 1, .last = 2};
#pragma acc enter data copyin(r.first, r.last)
    assert((int *)acc_deviceptr(&r.last) - (int *)acc_deviceptr(&r.first) == 65);
    assert(!is_present(r.middle));
#pragma acc serial present(r.first, r.last)
    r.last += r.first;
#pragma acc exit data delete(r.first)
    assert(!is_present(&r.first) && device_int(&r.last) == 3);
}

/* Checks DATA-19. */
void a_member_cannot_join_its_siblings_later(void)
{
    struct record r = {0};
#pragma acc enter data copyin(r.first)
    expect("error[members-apart]");
#pragma acc enter data copyin(r.first, r.last)
}

/* Checks DATA-19. */
void members_that_were_mapped_apart_cannot_be_named_together(void)
{
    struct record r = {0};
#pragma acc enter data copyin(r.last)
#pragma acc enter data copyin(r.first)
    expect("error[members-apart]");
#pragma acc data present(r.first, r.last)
    {}
}

/* Checks DATA-10, DATA-19. */
void absent_members_in_no_create_take_no_memory(void)
{
    struct record r = {0};
    size_t before = acc_get_property(0, acc_device_current, acc_property_free_memory);
#pragma acc data no_create(r.first, r.last)
    assert(!is_present(&r.first));
    assert(acc_get_property(0, acc_device_current, acc_property_free_memory) == before);
#pragma acc enter data copyin(r.first)
#pragma acc data no_create(r.first, r.last)
    assert(counts_are(&r.first, 1, 1) && !is_present(&r.last));
}

/* Checks DATA-20. */
void addresses_translate_both_ways(void)
{
    int a[3], b[3], absent;
#pragma acc enter data create(a[1:2], b)
    assert((int *)acc_deviceptr(&b[2]) == (int *)acc_deviceptr(b) + 2);
    assert(acc_hostptr(acc_deviceptr(&a[2])) == &a[2] && acc_hostptr(acc_deviceptr(b)) == b);
    assert(!acc_deviceptr(&a[0]) && !acc_deviceptr(&absent) && !acc_hostptr(acc_malloc(4)));
}

/* Checks DATA-21. */
void host_data_gives_device_addresses(void)
{
    int a[1], *host = a, *p = a;
    void *device = acc_create(a, sizeof a);
#pragma acc host_data use_device(p)
    assert(p == device && counts_are(host, 0, 1));
    acc_delete(a, sizeof a);
    expect("error[not-present]");
#pragma acc host_data use_device(p)
    assert(!p);
}

/* Checks DATA-22. */
void a_device_address_cannot_be_mapped(void)
{
    int a[1] = {1}, *device = acc_copyin(a, sizeof a);
    expect("error[device-address-mapped]");
#pragma acc enter data copyin(device[0:1])
}

/* Checks DATA-23. */
void a_region_cannot_follow_a_host_pointer(void)
{
    uintptr_t host = (uintptr_t)malloc(sizeof(int));
    expect("error[host-pointer-on-device]");
#pragma acc serial
    *(int *)host = 1;
}

/* Checks DATA-23. */
void the_host_cannot_follow_a_device_pointer(void)
{
    int *device = acc_malloc(sizeof *device);
    expect("error[device-pointer-on-host]");
    *device = 1;
}

/* Checks DATA-24, as libgomp. */
void mapped_memory_may_be_freed(void)
{
    int *a = calloc(64, 1);
    uintptr_t address = (uintptr_t)a;
    acc_copyin(a, 64);
    free(a);
    acc_delete((void *)address, 64);
    assert(!is_present((void *)address));
}

/* Checks DATA-24. */
void freed_memory_is_not_copied(void)
{
    int *a = calloc(64, 1);
#pragma acc data copy(a[0:16])
    {
        free(a);
        expect("error[freed-while-mapped]");
    }
}

/* Checks DATA-24. */
void a_new_allocation_is_not_the_old_block(void)
{
    int *a = malloc(1000);
    uintptr_t address = (uintptr_t)a;
    acc_create(a, 1000);
    free(a);
    a = malloc(1000);
    assert((uintptr_t)a == address);
    expect("warning[address-reused]");
    acc_copyin(a, 1000);
}

/* Checks DATA-25, as libgomp. */
void firstprivate_finds_a_present_array(void)
{
    int a[1] = {1}, seen;
    acc_copyin(a, sizeof a);
    a[0] = 2;
#pragma acc serial firstprivate(a) copyout(seen)
    seen = a[0];
    assert(seen == 1);
}

/* Checks DATA-26, unlike libgomp. */
void kernels_uses_a_present_scalar(void)
{
    int x = 21;
    acc_copyin(&x, sizeof x);
    expect("warning[libgomp-rejects]");
#pragma acc kernels
    x *= 2;
    assert(x == 21 && device_int(&x) == 42);
}

/* Checks DATA-27. */
void a_constant_is_not_copied_back(void)
{
    static const int constant[2] = {1, 2};
    int *table = (int *)constant, sum = 0;
    expect("warning[libgomp-rejects]");
#pragma acc serial copy(table[0:2], sum)
    sum = table[0] + table[1];
    assert(sum == 3);
}
