//! The `offmap` command.

fn main() -> std::process::ExitCode {
    offmap::cli::main()
}
