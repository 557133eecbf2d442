//! The CUDA back end: on a mock of the driver everywhere, and on a GPU where there is one.

#[path = "../support/mod.rs"]
#[macro_use]
mod support;

macro_rules! require_gpu {
    () => {
        if !crate::has_gpu() {
            return crate::support::skipped("an NVIDIA GPU");
        }
    };
}

mod hardware;
mod mocked;
mod rust_api;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use support::{Program, Run, Source};

const NVPTX_COMPILER: &str = "nvptx-none-as";

fn source(name: &str) -> Source {
    Source::file(Path::new("tests/gpu/programs").join(name))
}

fn on_gpu(program: &Program) -> Command {
    program.command(&["--device", "cuda"])
}

fn has_gpu() -> bool {
    static FOUND: LazyLock<bool> = LazyLock::new(|| {
        support::installed("nvidia-smi")
            && support::command("nvidia-smi").run().stdout.contains("MiB")
    });
    *FOUND
}

/// Runs `unattached.c` with and without a queue: each time, the finding names the region's line
/// and both pointers, and says where to learn more.
fn check_fault_report(command: impl Fn(&Program) -> Command) {
    let program = source("unattached.c").openacc().for_gpu().build();
    for arguments in [&[][..], &["async"]] {
        (command(&program).args(arguments).run().fails_with("device-crash"))
            .stderr_has("unattached.c:8")
            .stderr_has("reach `g.cells`")
            .stderr_has("reach `g.weights`")
            .stderr_has("emulated");
    }
}
