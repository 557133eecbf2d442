/* GCC PR95590 and its neighbours, with directives. */
#include "case.h"

enum { N = 2 };

static int *a, *b;
static struct vector s;

static void enter_s(void)
{
    a = calloc(N, sizeof *a), b = calloc(N, sizeof *b);
    s = (struct vector){N, a};
    acc_copyin(&s, sizeof s);
}

static void write_through_s(void)
{
#pragma acc serial present(s)
    s.p[0] = 7;
}

/* The inner construct is a data region around the compute region, so that its counter can be seen. */
static void retarget_inside_a_region(unsigned inside, unsigned after, void (*then)(void))
{
    enter_s();
    assert(counter_is(&s.p, 0));
#pragma acc data copy(s.p[0:N])
    {
        assert(counter_is(&s.p, 1) && is_aimed_at(&s.p, a));
        s.p = b;
#pragma acc data copy(s.p[0:N])
        {
            assert(counter_is(&s.p, inside));
#pragma acc parallel loop copy(s.p[0:N])
            for (int i = 0; i < N; i++)
                s.p[i] = i + 1;
            assert(counter_is(&s.p, inside));
        }
        assert(counter_is(&s.p, after) && !is_present(b));
        if (then)
            then();
    }
    assert(counter_is(&s.p, 0) && device_pointer(&s.p) == s.p);
    assert(counts_are(&s, 0, 1) && !is_present(a) && !is_present(b));
}

/* Checks POLICY-1, POLICY-5, unlike libgomp. */
void the_reported_program_writes_to_the_new_target(void)
{
    int a[N] = {0}, b[N] = {0};
    struct vector s = {N, a};
#pragma acc enter data copyin(s)
#pragma acc data copy(s.p[0:N])
    {
        assert(counter_is(&s.p, 1));
        s.p = b;
        expect("warning[pointer-reattached]");
#pragma acc parallel loop copy(s.p[0:N])
        for (int i = 0; i < N; i++)
            s.p[i] = i + 1;
        assert(counter_is(&s.p, 0) && device_pointer(&s.p) == b);
    }
    assert(b[0] == 1 && b[1] == 2 && a[0] == 0 && a[1] == 0);
    assert(counter_is(&s.p, 0) && counts_are(&s, 0, 1) && !is_present(a) && !is_present(b));
}

/* Checks POLICY-1, POLICY-5, with --pointer-update reset. */
void reset_sets_the_counter_to_one(void)
{
    expect("warning[pointer-reattached]");
    retarget_inside_a_region(1, 0, NULL);
    assert(b[1] == 2 && a[1] == 0);
}

/* Checks POLICY-2, with --pointer-update increment, unlike libgomp. */
void increment_keeps_regions_balanced(void)
{
    expect("warning[pointer-reattached]");
    retarget_inside_a_region(2, 1, NULL);
    assert(b[1] == 2 && a[1] == 0);
}

/* Checks POLICY-3, with --pointer-update error. */
void error_names_both_targets(void)
{
    int old[N] = {0}, new[N] = {0};
    struct vector s = {N, old};
#pragma acc enter data copyin(s)
    assert(counter_is(&s.p, 0));
#pragma acc data copy(s.p[0:N])
    {
        assert(counter_is(&s.p, 1));
        s.p = new;
        expect("error[pointer-retargeted] `old `new");
#pragma acc parallel loop copy(s.p[0:N])
        for (int i = 0; i < N; i++)
            s.p[i] = i + 1;
    }
}

/* Checks POLICY-3, DATA-12, with --pointer-update error --keep-going. */
void error_leaves_the_counter_and_the_pointer(void)
{
    enter_s();
#pragma acc data copy(s.p[0:N])
    {
        assert(counter_is(&s.p, 1));
        s.p = b;
        expect("error[pointer-retargeted]");
#pragma acc data copy(s.p[0:N])
        assert(counter_is(&s.p, 1) && is_aimed_at(&s.p, a) && !is_present(b));
        assert(counter_is(&s.p, 1) && counts_are(&s, 1, 1));
    }
    assert(counter_is(&s.p, 0) && counts_are(&s, 0, 1) && !is_present(a));
}

/* Checks POLICY-4, with --pointer-update ignore, as libgomp. */
void ignore_writes_to_the_old_target(void)
{
    retarget_inside_a_region(2, 1, NULL);
    assert(a[1] == 2 && b[1] == 0);
}

/* Checks POLICY-5. */
void a_cancelled_attach_is_remembered_through_later_ones(void)
{
    enter_s();
#pragma acc enter data copyin(s.p[0:N])
    s.p = b;
    expect("warning[pointer-reattached]");
    for (int step = 0; step < 2; step++) {
#pragma acc serial copy(s.p[0:N])
        s.p[0]++;
    }
    s.p = a;
#pragma acc exit data delete(s.p[0:N])
    assert(b[0] == 2 && counter_is(&s.p, 0));
    expect("warning[detach-ignored]");
#pragma acc exit data detach(s.p)
}

/* Checks POLICY-6, with --pointer-update reset. */
void after_a_reset_the_pointer_is_detached(void)
{
    expect("warning[pointer-reattached]"), expect("error[unattached-pointer]");
    retarget_inside_a_region(1, 0, write_through_s);
}

/* Checks POLICY-6, with --pointer-update increment. */
void after_an_increment_the_pointer_dangles(void)
{
    expect("warning[pointer-reattached]"), expect("error[use-after-free]");
    retarget_inside_a_region(2, 1, write_through_s);
}

static void attach_to_a_and_write(void)
{
    s.p = a;
#pragma acc data attach(s.p)
    write_through_s();
}

/* Checks POLICY-6, with --pointer-update reset. */
void another_attach_makes_the_pointer_usable(void)
{
    expect("warning[pointer-reattached]");
    retarget_inside_a_region(1, 0, attach_to_a_and_write);
    assert(a[0] == 7 && b[0] == 1);
}

static void map_the_target_again(void)
{
    enter_s();
    acc_copyin(a, N * sizeof *a), acc_attach((void **)&s.p);
    acc_delete(a, N * sizeof *a);
    /* So that no allocator gives the same place again. */
    acc_create(b, N * sizeof *b);
    acc_copyin(a, N * sizeof *a), acc_attach((void **)&s.p);
}

/* Checks POLICY-7, unlike libgomp. */
void a_target_that_was_mapped_again_is_a_change(void)
{
    expect("warning[pointer-reattached]");
    map_the_target_again();
    assert(counter_is(&s.p, 1) && is_aimed_at(&s.p, a));
}

/* Checks POLICY-3, POLICY-7, with --pointer-update error. */
void error_refuses_a_target_that_was_mapped_again(void)
{
    expect("error[pointer-retargeted]");
    map_the_target_again();
}

/* Checks POLICY-2, POLICY-8, with --pointer-update increment, unlike libgomp. */
void an_overwritten_pointer_is_a_change(void)
{
    enter_s();
    acc_copyin(a, N * sizeof *a), acc_attach((void **)&s.p);
    acc_update_device(&s, sizeof s);
    expect("warning[pointer-reattached]");
    acc_attach((void **)&s.p);
    assert(counter_is(&s.p, 2) && is_aimed_at(&s.p, a));
}
