//! The `offmap` command.

fn main() -> std::process::ExitCode {
    offmap::cli::main(include_bytes!(concat!(env!("OUT_DIR"), "/liboffmap.so")))
}
