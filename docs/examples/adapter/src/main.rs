//! dispat with one more scheme. `shelf:///some/folder` can be a `state.store` and a worker's `endpoint`.

mod shelf;

fn main() -> std::process::ExitCode {
    dispat::run(dispat::Registry::builtin().bucket("shelf", shelf::Shelf::open))
}
