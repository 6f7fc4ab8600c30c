//! Running the cases of a benchmark. Each prints a line, and the run fails if one misses its target.
#![expect(clippy::print_stdout, reason = "the lines are the result")]

pub(crate) type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Gives what it has measured, and whether that meets its target.
pub(crate) type Case = fn() -> Result<(String, bool)>;

/// Runs those of `cases` that the command line names a part of, or else all.
pub(crate) fn run(cases: &[(&str, Case)]) -> Result<()> {
    let (flags, names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|arg| arg.starts_with('-'));
    // `cargo test --all-targets` runs this too, without the flag and without optimization.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(());
    }
    let mut missed: Vec<&str> = Vec::new();
    for &(name, case) in cases {
        if names.is_empty() || names.iter().any(|part| name.contains(part)) {
            let (measured, is_met) = case()?;
            println!("{name:12}  {measured}");
            missed.extend((!is_met).then_some(name));
        }
    }
    if missed.is_empty() { Ok(()) } else { Err(format!("over the target: {missed:?}").into()) }
}
