//! A declared or mapped static variable has exactly one copy on each device.

use crate::support::{Program, Run, Source, offmap};
use crate::{c, run};

/// Reaches a declared variable by name and through a call, in a loop and outside one.
const DECLARED: &str = r#"
#pragma omp declare target
int counter = 10;
__attribute__((noinline)) void bump(void) { counter++; }
#pragma omp end declare target

int on_device(void) {
    int value;
    #pragma omp target map(from: value)
    value = counter;
    return value;
}

int work(void) {
    counter = 500;
    #pragma omp target
    bump();
    #pragma omp target teams distribute num_teams(1) map(tofrom: counter)
    for (int i = 0; i < 3; i++) counter++, bump();
    say("%d %d", counter, on_device());
    #pragma omp target update to(counter)
    #pragma omp target
    bump();
    say("%d %d", counter, on_device());
    #pragma omp target map(always, from: counter)
    bump();
    say("%d %d", counter, on_device());
    return 0;
}
"#;
const DECLARED_OUTPUT: &str = "500 17\n500 501\n502 502\n";

fn library() -> Program {
    c(DECLARED).flags(["-O2"]).shared().build()
}

#[test]
fn a_declared_variable_moves_only_when_told_at_any_optimisation_level() {
    for level in ["-O0", "-O3"] {
        let program = c(&format!("{DECLARED} int main(void) {{ work(); }}")).flags([level]).build();
        run(&program).prints_only(DECLARED_OUTPUT);
    }
}

#[test]
fn the_same_holds_in_a_linked_library() {
    let library = library();
    let program = c("int work(void); int main(void) { work(); }").flags([library.path()]).build();
    run(&program).prints_only(DECLARED_OUTPUT);
}

#[test]
fn the_same_holds_when_the_program_names_the_librarys_variable() {
    let library = library();
    let text =
        "extern int counter; int work(void); int main(void) { work(); return counter - 502; }";
    run(&c(text).flags([library.path()]).build()).prints_only(DECLARED_OUTPUT);
}

#[test]
fn the_same_holds_in_a_library_opened_after_the_device_started() {
    let library = library();
    let text = "int main(int argc, char **argv) {
        offload();
        return ((int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), \"work\"))();
    }";
    c(text).build().command(&[]).arg(library.path()).run().prints_only(DECLARED_OUTPUT);
}

#[test]
fn a_library_may_take_the_place_of_one_that_was_closed() {
    let libraries = [1, 2].map(|n| {
        let text = format!(
            "#pragma omp declare target\nint n = {n};\n#pragma omp end declare target
            void work(void) {{\n#pragma omp target\nsay(\"%d %d\", {n}, n);\n}}"
        );
        c(&text).shared().build()
    });
    let text = "int main(int argc, char **argv) {
        offload();
        while (*++argv) {
            void *library = dlopen(*argv, RTLD_NOW);
            ((void (*)(void))dlsym(library, \"work\"))(), dlclose(library);
        }
    }";
    let program = c(text).build();
    program.command(&[]).args(libraries.iter().map(Program::path)).run().prints_only("1 1\n2 2\n");
}

#[test]
fn the_same_holds_under_pythons_ctypes() {
    require!("python3");
    let library = library();
    let script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).work()";
    offmap(["run", "python3", "-c", script]).arg(library.path()).run().prints_only(DECLARED_OUTPUT);
}

#[test]
fn a_called_function_sees_the_mapped_copy_of_a_link_variable() {
    let text = "int table[2] = {1, 2};
        #pragma omp declare target link(table)
        #pragma omp declare target
        __attribute__((noinline)) int second(void) { return table[1]; }
        #pragma omp end declare target
        int main(void) {
            table[1] = 5;
            #pragma omp target map(table)
            table[1]++, table[0] = second();
            say(\"%d %d\", table[0], table[1]);
        }";
    run(&c(text).flags(["-O2"]).build()).prints_only("6 6\n");
}

#[test]
fn a_fortran_module_variable_has_one_copy() {
    require!("gfortran");
    let text = "module state
          integer :: factor
          !$acc declare create(factor)
        contains
          integer function scaled(i)
            !$acc routine seq
            integer, value :: i
            scaled = factor * i
          end function
        end module
        use state
        use openacc
        integer :: i, results(2)
        factor = 2
        call acc_update_device(factor)
        factor = 100
        !$acc parallel loop copyout(results)
        do i = 1, 2
          results(i) = scaled(i) + factor
        end do
        print '(2(i0, 1x))', results
        call acc_update_device(factor)
        !$acc parallel loop copyout(results)
        do i = 1, 2
          results(i) = scaled(i) + factor
        end do
        print '(2(i0, 1x))', results
        end";
    run(&Source::fortran(text).openacc().flags(["-O2"]).build()).prints_only("4 6\n200 300\n");
}
