//! The environment of this process.

use std::{env, io};

use dispat_core::base::Environment;

use super::process_table::has_other_threads;

/// The variables of this process. One that is not UTF-8 is left out, though children inherit it.
pub fn environment() -> Environment {
    env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// Sets variables of this process, so that git, libraries and scripts all see them. If one of them
/// cannot be a variable, none is set.
///
/// Call it before the first thread starts, and so before [`raise_on_signals`](super::raise_on_signals):
/// the C library's environment has no lock. Where the system tells, a later call is refused.
pub fn set_variables(
    variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> io::Result<()> {
    let variables: Vec<_> = variables.into_iter().collect();
    for (name, value) in &variables {
        check_variable(name.as_ref(), value.as_ref())?;
    }
    if !variables.is_empty() && has_other_threads() {
        return Err(io::Error::other("cannot set variables once a thread has started"));
    }
    for (name, value) in variables {
        // SAFETY: this is the only thread, so nothing reads the environment meanwhile.
        #[expect(unsafe_code, reason = "libgit2 and TLS read only the process's environment")]
        unsafe {
            env::set_var(name.as_ref(), value.as_ref());
        }
    }
    Ok(())
}

/// Refuses what an environment cannot hold. The error names the variable and never shows its value.
pub(super) fn check_variable(name: &str, value: &str) -> io::Result<()> {
    let problem = if name.is_empty() || name.contains(['=', '\0']) {
        format!("{name:?} cannot be the name of a variable")
    } else if value.contains('\0') {
        format!("the value of {name} holds a NUL byte, which no variable can")
    } else {
        return Ok(());
    };
    Err(io::Error::new(io::ErrorKind::InvalidInput, problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_a_variable_is_refused_without_its_value() {
        for (name, value) in [("", "secret"), ("A=B", "secret"), ("A", "secret\0")] {
            let error = set_variables([(name, value)]).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::InvalidInput);
            assert!(!error.to_string().contains("secret"));
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn variables_are_not_set_beside_another_thread() {
        let late = std::thread::spawn(|| set_variables([("DISPAT_TOO_LATE", "1")]));
        assert!(late.join().unwrap().is_err());
        assert_eq!(environment().get("DISPAT_TOO_LATE"), None);
    }
}
