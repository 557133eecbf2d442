//! One of the two processes ends before its time.

use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::{Run, Running, Source, wait_until};
use crate::{c, main_is, run};

const ENDLESS_REGION: &str = "
    #pragma omp target
    for (say(\"%d\", getpid());;) pause();";

/// Starts a program that first prints the ID of its device's process.
fn start(statements: &str) -> (Running, Pid) {
    let program = main_is(statements);
    let running = program.command(&[]).start();
    let device = Pid::from_raw(running.first_line().parse().unwrap()).unwrap();
    (running, device)
}

fn has_ended(process: Pid) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.as_raw_pid()));
    status.map_or(true, |status| status.contains("State:\tZ"))
}

#[test]
fn the_device_is_killed_during_a_region() {
    let (running, device) = start(ENDLESS_REGION);
    kill_process(device, Signal::KILL).unwrap();
    running.finish().fails_with("device-crash").stderr_has("SIGKILL");
}

#[test]
fn the_device_is_killed_between_regions() {
    run(&main_is("kill(device_process(), SIGKILL); for (;;) offload();"))
        .fails_with("device-crash");
}

#[test]
fn a_region_overflows_its_stack() {
    let text = "
        int descend(volatile char *above) { volatile char frame[512]; return descend(frame) + *above; }
        int main(int argc, char **argv) {
            #pragma omp target parallel num_threads(2)
            if (omp_get_thread_num() == argc - 1) descend(\"\");
        }";
    let program = c(text).build();
    run(&program).fails_with("device-crash").stderr_has("stack");
    program.command(&[]).arg("in a worker").run().fails_with("device-crash");
}

#[test]
fn a_region_aborts() {
    let outcome = run(&main_is("say(\"before\");\n#pragma omp target\nabort();"));
    outcome.fails_with("device-crash").stdout_is("before\n").stderr_has("main.c:");
}

#[test]
fn a_region_divides_by_zero() {
    let program = main_is("#pragma omp target map(argc)\nargc = 7 / (argc - 1);");
    run(&program).fails_with("device-crash").stderr_has("main.c:3");
}

#[test]
fn a_region_that_exits_decides_the_status() {
    let program = main_is(
        "printf(\"host, \");
        #pragma omp target
        { printf(\"device\"); if (argc > 1) _exit(4); exit(3); }",
    );
    run(&program).exits_with(3).stdout_is("host, device");
    program.command(&[]).arg("abruptly").run().exits_with(4);
}

#[test]
fn a_fortran_region_prints_in_order_and_stops() {
    require!("gfortran");
    let text = "print '(a)', 'one'
        !$omp target
        print '(a)', 'two'
        !$omp end target
        print '(a)', 'three'
        !$omp target
        stop 5
        !$omp end target
        end";
    run(&Source::fortran(text).openmp().build()).exits_with(5).stdout_is("one\ntwo\nthree\n");
}

#[test]
fn the_device_dies_with_a_killed_host() {
    for statements in [ENDLESS_REGION, "say(\"%d\", device_process()); for (;;) pause();"] {
        let (running, device) = start(statements);
        kill_process(running.pid(), Signal::KILL).unwrap();
        assert!(wait_until(|| has_ended(device)));
        assert_eq!(running.finish().no_findings().status.signal(), Some(9));
    }
}

#[test]
fn the_device_outlives_the_thread_that_started_it() {
    let text = "#include <pthread.h>
        void *start(void *unused) { offload(); return NULL; }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, NULL, start, NULL), pthread_join(thread, NULL);
            usleep(50000), offload();
        }";
    run(&c(text).build()).prints_only("");
}

#[test]
fn ctrl_c_ends_both_without_a_finding() {
    let (running, device) = start(&format!("signal(SIGINT, SIG_DFL);{ENDLESS_REGION}"));
    kill_process_group(running.pid(), Signal::INT).unwrap();
    assert!(wait_until(|| has_ended(device)));
    assert_eq!(running.finish().no_findings().status.signal(), Some(2));
}

#[test]
fn a_program_that_handles_signals_to_its_group_keeps_its_device() {
    let text = "void handle(int signal) { say(\"handled\"); }
        int main(void) {
            offload();
            for (int *s = (int[]){SIGINT, SIGTERM, SIGHUP, SIGUSR1, 0}; *s; s++)
                signal(*s, handle), kill(0, *s), usleep(20000), offload();
        }";
    run(&c(text).build()).prints_only(&"handled\n".repeat(4));
}

#[test]
fn a_crash_of_the_host_stays_an_ordinary_crash() {
    let outcome = run(&main_is("offload(); *(volatile int *)8 = 1;"));
    assert_eq!(outcome.no_findings().status.signal(), Some(11));
}
