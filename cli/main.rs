//! The `dispat` program.

fn main() -> std::process::ExitCode {
    dispat::run(dispat::Registry::builtin())
}
