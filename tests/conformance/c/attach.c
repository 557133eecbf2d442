#include "case.h"

/* Puts `s` and its target `a` on the device, with `s.p` not attached. */
#define ENTER_S_AND_A()             \
    int a[2] = {1, 2};              \
    struct vector s = {2, a};       \
    acc_copyin(&s, sizeof s);       \
    acc_copyin(a, sizeof a)

static void attach(int **pointer)
{
    acc_attach((void **)pointer);
}

static void detach(int **pointer)
{
    acc_detach((void **)pointer);
}

/* Checks ATTACH-1. */
void a_copied_pointer_holds_a_host_address(void)
{
    ENTER_S_AND_A();
    assert(device_pointer(&s.p) == a);
    expect("error[unattached-pointer]");
#pragma acc serial present(s)
    s.p[0] = 0;
}

/* Checks ATTACH-2, ATTACH-3, ATTACH-4, ATTACH-11, as libgomp. */
void attaches_and_detaches_are_counted(void)
{
    ENTER_S_AND_A();
    assert(counter_is(&s.p, 0));
#pragma acc enter data attach(s.p)
    assert(counter_is(&s.p, 1) && is_aimed_at(&s.p, a));
    attach(&s.p);
    assert(counter_is(&s.p, 2) && counts_are(&s, 0, 1) && counts_are(a, 0, 1));
#pragma acc exit data detach(s.p)
    assert(counter_is(&s.p, 1) && is_aimed_at(&s.p, a));
    s.p = &a[1];
    detach(&s.p);
    assert(counter_is(&s.p, 0) && device_pointer(&s.p) == &a[1]);
}

/* Checks ATTACH-2, as libgomp. */
void a_counter_goes_with_its_block(void)
{
    ENTER_S_AND_A();
    attach(&s.p), attach(&s.p);
    acc_delete(&s, sizeof s), acc_copyin(&s, sizeof s);
    assert(counter_is(&s.p, 0) && device_pointer(&s.p) == a);
    attach(&s.p);
    assert(counter_is(&s.p, 1) && is_aimed_at(&s.p, a));
}

/* Checks ATTACH-2, ATTACH-6, as libgomp. */
void a_region_attaches_a_section_that_starts_past_the_pointer(void)
{
    int a[4] = {1, 2, 3, 4};
    struct vector s = {4, a};
#pragma acc data copy(s)
    {
#pragma acc data copy(s.p[2:2])
        {
            assert(counter_is(&s.p, 1) && !is_present(a));
#pragma acc serial present(s)
            s.p[3] += s.p[2];
        }
        assert(counter_is(&s.p, 0));
    }
    assert(s.p == a && a[3] == 7);
}

/* Checks ATTACH-5, as libgomp. */
void finalize_detaches_at_once(void)
{
    ENTER_S_AND_A();
    attach(&s.p), attach(&s.p);
#pragma acc exit data detach(s.p) finalize
    assert(counter_is(&s.p, 0) && device_pointer(&s.p) == a);
}

/* Checks ATTACH-7, unlike libgomp. */
void an_attach_needs_both_ends(void)
{
    int a[1] = {1};
    struct vector s = {1, a};
    expect("warning[attach-ignored]");
    acc_attach((void **)&s.p);
    acc_copyin(&s, sizeof s);
    expect("warning[attach-ignored]");
#pragma acc enter data attach(s.p)
    assert(counter_is(&s.p, 0) && device_pointer(&s.p) == a);
}

/* Checks ATTACH-8, unlike libgomp. */
void a_detach_at_zero_does_nothing(void)
{
    ENTER_S_AND_A();
    struct vector absent = s;
    s.p = NULL;
    expect("warning[detach-ignored]");
#pragma acc exit data detach(s.p)
    expect("warning[detach-ignored]");
#pragma acc exit data detach(absent.p)
    assert(counter_is(&s.p, 0) && device_pointer(&s.p) == a);
}

/* Checks ATTACH-9, unlike libgomp. */
void a_null_pointer_attaches_as_null(void)
{
    ENTER_S_AND_A();
    s.p = NULL;
    expect("warning[libgomp-rejects]");
    attach(&s.p);
    assert(counter_is(&s.p, 1) && !device_pointer(&s.p));
}

/* Checks ATTACH-10. */
void the_order_of_clauses_does_not_matter(void)
{
    int a[2] = {1, 2};
    struct vector s = {2, a}, *alias = &s;
#pragma acc enter data attach(s.p) copyin(a, alias[0:1])
    assert(is_aimed_at(&s.p, a));
#pragma acc exit data copyout(alias[0:1], a) detach(s.p)
    assert(s.p == a && !is_present(&s));
}

/* Checks ATTACH-11, as libgomp. */
void a_member_section_counts_on_its_structure(void)
{
    ENTER_S_AND_A();
#pragma acc enter data copyin(s.p[0:2])
    assert(counts_are(&s, 0, 2) && counts_are(a, 0, 2));
#pragma acc exit data delete(s.p[0:2]) finalize
    assert(!is_present(&s) && !is_present(a));
}

/* Checks ATTACH-12, as libgomp. */
void copies_treat_attached_pointers_as_bytes(void)
{
    ENTER_S_AND_A();
    attach(&s.p);
#pragma acc update self(s)
    assert(s.p == acc_deviceptr(a));
    s.p = a;
#pragma acc update device(s)
    assert(counter_is(&s.p, 1) && device_pointer(&s.p) == a);
}

/* Checks ATTACH-13. */
void every_pointer_to_a_target_that_left_dangles(void)
{
    ENTER_S_AND_A();
    struct vector later = s;
    acc_copyin(&later, sizeof later);
    attach(&s.p), attach(&later.p);
    acc_delete(a, sizeof a);
    assert(counter_is(&s.p, 1) && counter_is(&later.p, 1));
    expect("error[use-after-free]");
#pragma acc serial present(s)
    s.p[0] = 0;
}

/* Checks ATTACH-2, ATTACH-13. */
void a_pointer_before_the_first_block_dangles_too(void)
{
    int a[4] = {0};
    struct vector s = {4, a};
    acc_copyin(a + 2, 2 * sizeof *a), acc_copyin(&s, sizeof s);
#pragma acc enter data copyin(s.p[2:2])
    acc_delete_finalize(a + 2, 2 * sizeof *a);
    expect("error[use-after-free]");
#pragma acc serial present(s)
    s.p[2] = 0;
}

/* Checks ATTACH-14, as libgomp. */
void a_pointer_that_the_device_changed_outlives_its_old_target(void)
{
    ENTER_S_AND_A();
    int b[1] = {3};
    acc_copyin(b, sizeof b), attach(&s.p);
#pragma acc serial present(s, b)
    s.p = b;
    acc_delete(a, sizeof a);
#pragma acc serial present(s)
    s.p[0]++;
    assert(device_int(b) == 4);
    detach(&s.p);
    assert(device_pointer(&s.p) == a);
}

/* Checks ATTACH-14, unlike libgomp. */
void an_attach_overwrites_what_the_device_stored(void)
{
    ENTER_S_AND_A();
    attach(&s.p);
#pragma acc serial present(s)
    s.p++;
    attach(&s.p);
    assert(counter_is(&s.p, 2) && is_aimed_at(&s.p, a));
}

/* Checks ATTACH-15, as libgomp. */
void a_change_on_the_host_needs_an_attach(void)
{
    ENTER_S_AND_A();
    int b[1] = {3};
    acc_copyin(b, sizeof b), attach(&s.p);
    s.p = b;
    expect("warning[pointer-changed]");
#pragma acc serial present(s)
    s.p[0] = 10;
    assert(device_int(a) == 10 && device_int(b) == 3);
}
