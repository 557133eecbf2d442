//! The users, limits, tools and paths that a program is run with.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use crate::support::{OFFMAP, Outcome, Program, Run, command, offmap, repository, scratch};
use crate::{c, main_is, run, run_tidily};

/// Offloads correctly, and then follows a host pointer in a region or a device pointer outside.
const PROBE: &str = "int main(int argc, char **argv) {
    offload(), say(\"ok\");
    int *heap = malloc(4), **hidden = &heap;
    if (argc > 1 && !strcmp(argv[1], \"region\")) {
        #pragma omp target map(hidden[0:1])
        **hidden = 1;
    } else if (argc > 1) {
        *(volatile int *)acc_malloc(4) = 1;
    }
    free(heap);
}";

/// Checks that offmap does its whole job, when `launch` runs the probe with given arguments.
#[track_caller]
fn check(launch: impl Fn(&[&str]) -> Outcome) {
    launch(&[]).success().no_findings().stdout_has("ok\n");
    launch(&["region"]).fails_with("host-pointer-on-device");
    launch(&["host"]).fails_with("device-pointer-on-host");
}

/// Runs `offmap run PROGRAM ARGUMENTS` at the end of a shell's command line.
fn behind(prefix: &str, program: &Program, arguments: &[&str]) -> Outcome {
    let mut shell = command("sh");
    shell.args(["-c", &format!("{prefix} \"$@\""), "sh", OFFMAP, "run"]);
    run_tidily(shell.arg(program.path()).args(arguments))
}

#[test]
fn an_ordinary_user_needs_no_home() {
    const NOBODY: u32 = 65534;
    let program = c(PROBE).build();
    let folder = program.folder();
    command("cp").arg(OFFMAP).arg(folder).run().success();
    fs::set_permissions(folder, Permissions::from_mode(0o1777)).unwrap();
    let read_only = folder.join("home");
    fs::create_dir(&read_only).unwrap();
    fs::set_permissions(&read_only, Permissions::from_mode(0o555)).unwrap();
    for home in [read_only, folder.join("no/such/home"), "".into()] {
        check(|arguments| {
            let mut run = command(folder.join("offmap"));
            run.env_remove("XDG_CACHE_HOME").env("HOME", &home).env("TMPDIR", folder);
            if rustix::process::geteuid().is_root() {
                run.uid(NOBODY).gid(NOBODY);
            }
            run.args(["run", "./main"]).args(arguments).current_dir(folder).run()
        });
    }
}

#[test]
fn a_limit_on_address_space_shrinks_the_device() {
    let program = c(PROBE).build();
    check(|arguments| behind("ulimit -v 1000000; exec", &program, arguments));
}

#[test]
fn a_limit_on_file_size_or_the_lack_of_one_on_the_stack_does_no_harm() {
    let program = c(PROBE).build();
    check(|arguments| behind("ulimit -f 1000000; exec", &program, arguments));
    check(|arguments| behind("ulimit -s $(ulimit -Hs); exec", &program, arguments));
}

#[test]
fn address_randomisation_may_be_off() {
    require!("setarch");
    let program = c(PROBE).build();
    check(|arguments| behind("exec setarch --addr-no-randomize", &program, arguments));
}

fn gdb(commands: &[&str], arguments: &[&str]) -> Outcome {
    let mut gdb = command("gdb");
    gdb.args(["--nx", "--batch", "-iex", "set debuginfod enabled off"]);
    gdb.args(commands.iter().flat_map(|command| ["-ex", command])).args(arguments).run()
}

#[test]
fn findings_are_the_same_under_gdb() {
    require!("gdb");
    let program = c(PROBE).build();
    let wrapper = format!("set exec-wrapper {OFFMAP} run");
    let under_gdb = |run| gdb(&[&wrapper, run], &[program.path().to_str().unwrap()]);
    under_gdb("run").stdout_has("ok\n").stdout_has("exited normally");
    under_gdb("run region").stderr_has("error[host-pointer-on-device]");
}

#[test]
fn gdb_stops_inside_a_region_as_the_manual_says() {
    require!("gdb");
    let mut run = command("sh");
    run.args(["-c", "exec \"$0\" run --wait-for-debugger \"$1\" 2>&1", OFFMAP]);
    let running = run.arg(repository("examples/heat.c")).start();
    let note = running.first_line();
    let arguments: Vec<_> = note.split_once("gdb ").expect(&note).1.split(' ').collect();
    gdb(&["break heat.c:17", "continue", "print rod->n"], &arguments).stdout_has("$1 = 1001");
    running.finish().success().stdout_has("total 1000.00");
}

#[test]
fn another_preloaded_library_keeps_its_hooks() {
    let text = "void __libc_free(void *);
        void *watched;
        void free(void *block) {
            if (block && block == watched) watched = NULL, write(1, \"freed\\n\", 6);
            __libc_free(block);
        }";
    let hooks = c(text).shared().build();
    let program = main_is(
        "void **watched = dlsym(RTLD_DEFAULT, \"watched\");
        offload(), free(*watched = malloc(8));",
    );
    run_tidily(program.command(&[]).env("LD_PRELOAD", hooks.path())).prints_only("freed\n");
}

#[test]
fn address_sanitizer_works_alongside() {
    let program = c(PROBE).flags(["-fsanitize=address"]).build();
    run(&program).success().no_findings().stdout_is("ok\n").stderr_has("may go unnoticed");
    program.command(&[]).arg("host").run().fails_with("device-pointer-on-host");

    let text = "int main(void) { offload(); char *p = malloc(4); free(p); return *p; }";
    let program = c(text).flags(["-fsanitize=address"]).build();
    program.run(&[]).failure().stderr_has("heap-use-after-free");
}

#[test]
fn paths_may_hold_spaces_colons_and_any_letters() {
    let (program, parent) = (c(PROBE).build(), scratch());
    let folder = parent.path().join("my größe: 测试");
    fs::create_dir(&folder).unwrap();
    command("cp").arg(OFFMAP).arg(&folder).run().success();
    fs::rename(program.path(), folder.join("a b:é")).unwrap();
    check(|arguments| {
        let mut run = command(folder.join("offmap"));
        run.env_remove("XDG_CACHE_HOME").env("HOME", &folder).env("TMPDIR", parent.path());
        run.args(["run", "./a b:é"]).args(arguments).current_dir(&folder).run()
    });
    let mut run = offmap(["run", "--log-file", "lög: 1", "./a b:é", "region"]);
    run.current_dir(&folder).run().failure();
    assert!(fs::read_to_string(folder.join("lög: 1")).unwrap().contains("host-pointer-on-device"));
}

#[test]
fn device_memory_has_no_name_by_which_another_user_could_reach_it() {
    let program = main_is(
        "offload();
        char line[512];
        for (FILE *maps = fopen(\"/proc/self/maps\", \"r\"); fgets(line, sizeof line, maps);)
            if (strchr(line, ' ')[4] == 's') fputs(strchr(line, '/'), stdout);",
    );
    let outcome = run(&program);
    let nameless = |path: &str| path.starts_with("/memfd:") || path.starts_with("/dev/zero");
    outcome.stdout_has("/memfd:").expect(outcome.stdout.lines().all(nameless), "no named memory");
}
