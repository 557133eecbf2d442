//! Several emulated devices.

use crate::support::{Outcome, Run};
use crate::{c, main_is, run_tidily};

fn on_three(statements: &str) -> Outcome {
    run_tidily(&mut main_is(statements).command(&["--devices", "3"]))
}

#[test]
fn each_device_has_its_own_table_and_memory() {
    on_three(
        "int x;
        say(\"%d %d\", omp_get_num_devices(), acc_get_num_devices(acc_device_nvidia));
        for (int d = 0; d < 2; d++) {
            x = 10 * d;
            #pragma omp target enter data map(to: x) device(d)
        }
        for (int d = 0; d < 2; d++) {
            #pragma omp target map(always, from: x) device(d)
            x += omp_get_device_num();
            say(\"%d\", x);
        }
        say(\"%d %d\", omp_target_is_present(&x, 1), omp_target_is_present(&x, 2));",
    )
    .prints_only("3 3\n0\n11\n1 0\n");
}

#[test]
fn each_device_has_its_own_globals() {
    let text = "#pragma omp declare target\nint visits;\n#pragma omp end declare target
        int main(void) {
            for (int i = 0; i < 3; i++) {
                #pragma omp target device(i % 2)
                say(\"%d\", ++visits);
            }
            say(\"%d\", visits);
        }";
    c(text).build().run(&["--devices", "2"]).prints_only("1\n1\n2\n0\n");
}

#[test]
fn data_can_be_copied_between_devices() {
    on_three(
        "int *here = omp_target_alloc(8, 1), *there = omp_target_alloc(8, 2);
        #pragma omp target is_device_ptr(here) device(1)
        here[0] = 42;
        assert(!omp_target_memcpy(there, here, 4, 4, 0, 2, 1));
        #pragma omp target is_device_ptr(there) device(2)
        say(\"%d\", there[1]);",
    )
    .prints_only("42\n");
}

#[test]
fn one_device_cannot_use_anothers_memory() {
    let outcome = on_three(
        "int *here = omp_target_alloc(4, 0), *there = omp_target_alloc(4, 1);
        #pragma omp target is_device_ptr(here) device(1)
        *here = 1;",
    );
    outcome.failure().stderr_has("error[").stderr_has("main.c:");
}

#[test]
fn the_default_device_changes_only_when_told() {
    let program = main_is(
        "for (int step = 0; step < 2; step++) {
            #pragma omp target device(0)
            {}
            #pragma omp target
            say(\"%d\", omp_get_device_num());
            say(\"%d\", omp_get_default_device()), omp_set_default_device(1);
        }",
    );
    let mut run = program.command(&["--devices", "3"]);
    run.env("OMP_DEFAULT_DEVICE", "2").run().prints_only("2\n2\n1\n1\n");
}

#[test]
fn openacc_selects_a_device_for_each_thread() {
    on_three(
        "int x[2] = {0, 0};
        #pragma omp parallel num_threads(2)
        {
            int me = omp_get_thread_num();
            acc_set_device_num(me + 1, acc_device_nvidia), acc_copyin(&x[me], 4), offload();
            #pragma omp barrier
            assert(acc_get_device_num(acc_device_nvidia) == me + 1);
            assert(acc_is_present(&x[me], 4) && !acc_is_present(&x[!me], 4));
        }",
    )
    .prints_only("");
}
