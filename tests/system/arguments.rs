//! Calls that make no sense, and requests that cannot be met.

use crate::support::Outcome;
use crate::{c, main_is, run, run_tidily};

const DECLARATIONS: &str = "
void GOACC_enter_data(int, size_t, void **, size_t *, unsigned short *, int, int, ...);
void GOMP_target_enter_exit_data(int, size_t, void **, size_t *, unsigned short *, unsigned, void **);
void GOACC_data_end(void), GOMP_target_end_data(void);
#define ACC_ENTER(address, size, kind) \
    GOACC_enter_data(-1, 1, (void *[]){address}, (size_t[]){size}, (unsigned short[]){kind}, -2, 0)
#define OMP_ENTER(address, size, kind) \
    GOMP_target_enter_exit_data(-1, 1, (void *[]){address}, (size_t[]){size}, (unsigned short[]){kind}, 0, 0)
";

enum End {
    Error(&'static str),
    CarriesOn,
}
use End::{CarriesOn, Error};

/// Runs each case in a process of its own, with `char a[64]` to work on.
#[track_caller]
fn check(cases: &[(&str, End)]) {
    let branches: String = (cases.iter().enumerate())
        .map(|(number, (statements, _))| format!("case {number}: {{ {statements}; }} break;\n"))
        .collect();
    let main = format!(
        "int main(int argc, char **argv) {{
            char a[64] = {{0}};
            offload(), say(\"before\");
            switch (atoi(argv[1])) {{ {branches} }}
            offload(), say(\"after\");
        }}"
    );
    let program = c(&format!("{DECLARATIONS}{main}")).build();
    let mut wrong = String::new();
    for (number, (statements, end)) in cases.iter().enumerate() {
        let mut command = program.command(&["--allow", "portability"]);
        let outcome = run_tidily(command.arg(number.to_string()));
        if !end.describes(&outcome) {
            wrong += &format!("{statements}\n{outcome}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

impl End {
    fn describes(&self, outcome: &Outcome) -> bool {
        let seen = (outcome.status.code(), &*outcome.stdout, outcome.findings().concat());
        match self {
            Error(code) => seen == (Some(1), "before\n", format!("error[{code}]")),
            CarriesOn => seen == (Some(0), "before\nafter\n", String::new()),
        }
    }
}

#[test]
fn null_pointers() {
    check(&[
        ("acc_copyin(NULL, 8)", Error("invalid-argument")),
        ("acc_copyout(NULL, 8), acc_delete(NULL, 8), acc_free(NULL)", CarriesOn),
        ("assert(!acc_deviceptr(NULL) && !acc_hostptr(NULL))", CarriesOn),
        ("acc_attach(NULL)", Error("invalid-argument")),
        ("omp_target_free(NULL, 0)", CarriesOn),
        ("char *p = NULL; _Pragma(\"omp target map(p[0:8])\") assert(!p)", CarriesOn),
        ("acc_map_data(NULL, acc_malloc(8), 8)", Error("invalid-argument")),
        ("acc_map_data(a, NULL, 8)", Error("invalid-argument")),
        ("acc_unmap_data(NULL)", Error("invalid-unmap")),
        ("acc_memcpy_to_device(NULL, a, 8)", Error("invalid-argument")),
        ("acc_memcpy_to_device(acc_malloc(8), NULL, 8)", Error("invalid-argument")),
        ("acc_memcpy_from_device(NULL, acc_malloc(8), 8)", Error("invalid-argument")),
        ("omp_target_memcpy(NULL, a, 8, 0, 0, 0, 1)", Error("invalid-argument")),
    ]);
}

#[test]
fn host_memory_that_is_not_there() {
    check(&[
        ("acc_copyin((void *)4096, 8)", Error("invalid-argument")),
        ("acc_copyin(a, 1 << 28)", Error("invalid-argument")),
        ("acc_create((void *)4096, 8), acc_copyout((void *)4096, 8)", Error("invalid-argument")),
    ]);
}

#[test]
fn sizes_that_overflow_or_wrap() {
    check(&[
        ("acc_copyin(a, SIZE_MAX)", Error("invalid-argument")),
        ("acc_create(a, -(size_t)a)", Error("invalid-argument")),
        ("int n = -argc; _Pragma(\"acc enter data copyin(a[0:n])\")", Error("invalid-argument")),
        ("int n = -argc; _Pragma(\"omp target map(a[0:n])\") a[0]++", Error("invalid-argument")),
        ("acc_copyin(a, 8), acc_update_device(a, SIZE_MAX)", Error("invalid-argument")),
        ("acc_memcpy_to_device(acc_malloc(8), a, SIZE_MAX)", Error("invalid-argument")),
        ("acc_memcpy_to_device(acc_malloc(8), a, 64)", Error("out-of-bounds")),
        ("assert(!acc_malloc(SIZE_MAX) && !omp_target_alloc(SIZE_MAX - 63, 0))", CarriesOn),
        ("acc_copyin(a, 8); assert(!acc_is_present(a, SIZE_MAX))", CarriesOn),
    ]);
}

#[test]
fn malformed_map_lists() {
    check(&[
        ("ACC_ENTER(a, 8, 0x01); assert(acc_is_present(a, 8))", CarriesOn),
        ("ACC_ENTER(a, 8, 0x3f)", Error("unsupported")),
        ("OMP_ENTER(a, 8, 0xee)", Error("unsupported")),
        ("OMP_ENTER(a, 8, 0x0c)", Error("unsupported")),
        // An alignment of 2 to the 255th, and a structure with members beyond the list.
        ("OMP_ENTER(a, 8, 0xff01); assert(omp_target_is_present(a, 0))", CarriesOn),
        ("OMP_ENTER(a, 1000, 0x1c)", Error("invalid-argument")),
    ]);
}

#[test]
fn bad_device_and_queue_numbers() {
    check(&[
        ("acc_set_device_num(7, acc_device_nvidia)", Error("invalid-argument")),
        ("acc_init((acc_device_t)77)", Error("invalid-argument")),
        ("_Pragma(\"omp target device(-4)\") a[0]++", Error("invalid-argument")),
        ("omp_target_alloc(8, 99)", Error("invalid-argument")),
        ("omp_target_is_present(a, INT_MIN)", Error("invalid-argument")),
        ("acc_wait(-7)", Error("invalid-argument")),
        ("acc_copyin_async(a, 8, INT_MIN)", Error("invalid-argument")),
        ("acc_copyin_async(a, 8, INT_MAX), acc_wait(INT_MAX)", CarriesOn),
        ("acc_wait(12345), acc_wait_async(3, 3); assert(acc_async_test(54321))", CarriesOn),
    ]);
}

#[test]
fn frees_and_exits_without_a_partner() {
    check(&[
        ("void *p = acc_malloc(8); acc_free(p), acc_free(p)", Error("invalid-free")),
        ("char *p = acc_malloc(8); acc_free(p + 4)", Error("invalid-free")),
        ("acc_free(a)", Error("invalid-free")),
        ("acc_copyin(a, 8), acc_delete(a, 8), acc_delete(a, 8)", CarriesOn),
        ("_Pragma(\"omp target exit data map(from: a)\")", CarriesOn),
        ("GOACC_data_end()", Error("invalid-argument")),
        ("GOMP_target_end_data()", Error("invalid-argument")),
    ]);
}

#[test]
fn a_mapping_far_larger_than_the_machine_is_refused() {
    check(&[
        ("acc_create((void *)(1ul << 40), 1ul << 44)", Error("out-of-memory")),
        ("acc_copyin((void *)(1ul << 40), 1ul << 44)", Error("out-of-memory")),
        ("assert(!acc_malloc(1ul << 44))", CarriesOn),
    ]);
}

#[test]
fn memory_may_run_out_in_the_middle_of_a_construct() {
    let program = main_is(
        "char *first = calloc(3, 1 << 18), *second = calloc(3, 1 << 18);
        #pragma acc parallel copy(first[0:3 << 18], second[0:3 << 18])
        first[0] = second[0];",
    );
    run_tidily(&mut program.command(&["--memory", "1M"])).fails_with("out-of-memory");
    run(&program).prints_only("");
}
