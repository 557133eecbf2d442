//! The OpenACC profiling interface.

use crate::build;
use crate::support::{Outcome, Run, Source};

const TOOL: &str = "tests/profile/tool.c";

/// Runs `text` with the tool in `ACC_PROFLIB`.
fn with_tool(text: &str) -> Outcome {
    let tool = Source::file(TOOL).plain().shared().build();
    let program = build("main.c", text);
    program.command(&[]).env("ACC_PROFLIB", tool.path()).run()
}

/// The events, without what is said of them.
fn events(outcome: &Outcome) -> String {
    let names = outcome.success().stdout.lines().filter_map(|line| line.split(' ').next());
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_tool_hears_of_every_step_with_its_line_and_variable() {
    let text = "#include <openacc.h>
int main(void) {
  double grid[100] = {0};
#pragma acc enter data copyin(grid)
#pragma acc parallel present(grid)
  grid[0] = 1;
#pragma acc update self(grid[0:10])
  acc_delete(grid, sizeof grid);
  acc_shutdown(acc_device_nvidia);
}
";
    with_tool(text).prints_only(
        "loaded
init main.c:4 in main
/init
enter main.c:4 in main
alloc main.c:4 in main 807
create main.c:4 in main grid 800
upload main.c:4 in main grid 800
/upload
/enter
compute main.c:5 in main
enter main.c:5 in main
/enter
launch main.c:5 in main main._omp_fn.0
/launch
exit main.c:5 in main
/exit
/compute
update main.c:7 in main
download main.c:7 in main grid 80
/download
/update
exit main.c:8 in main
delete main.c:8 in main grid 800
free main.c:8 in main 807
/exit
shutdown main.c:9 in main
/shutdown
runtime-shutdown
",
    );
}

#[test]
fn queued_work_is_told_of_when_it_is_queued() {
    let outcome = with_tool(
        "int main(void) {
  double grid[100] = {0};
#pragma acc parallel copy(grid) async(3)
  grid[0] = 1;
#pragma acc wait(3)
  return grid[0] != 1;
}
",
    );
    assert_eq!(
        events(outcome.stdout_has("download main.c:3 in main async(3) grid 800")),
        "loaded init /init compute enter alloc create upload /upload /enter launch /launch \
         exit delete download /download /exit /compute wait free /wait runtime-shutdown"
    );
}

#[test]
fn a_tool_that_is_linked_in_is_found_and_can_be_switched_off() {
    let text = r#"#include "tool.c"
int main(void) {
#pragma acc wait
  acc_prof_unregister(acc_ev_none, NULL, acc_toggle_per_thread);
#pragma acc parallel
  ;
  acc_prof_register(acc_ev_none, NULL, acc_toggle_per_thread);
  acc_prof_unregister(acc_ev_runtime_shutdown, print, acc_reg);
#pragma acc parallel if(0)
  ;
}
"#;
    let program = Source::c(text).beside("tool.c", include_str!("tool.c")).openacc().build();
    assert_eq!(events(&program.run(&[])), "loaded init /init wait /wait compute /compute");
}

#[test]
fn a_tool_that_cannot_be_loaded_is_named_and_the_program_runs() {
    let program = build("main.c", "int main(void) {\n#pragma acc parallel\n  ;\n}\n");
    let outcome = program.command(&[]).env("ACC_PROFLIB", "./absent.so").run();
    outcome.success().stderr_has("./absent.so");
}
