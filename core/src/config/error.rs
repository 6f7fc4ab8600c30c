//! What is wrong with a configuration, and where.

use std::fmt::{self, Display};
use std::path::Path;

use super::syntax::Origin;
use crate::base::Code;
use crate::base::suggest::nearest;

pub(super) type Result<T, E = ConfigError> = std::result::Result<T, E>;

/// An error in the configuration: whose it is, its cause, its remedy, and its file and line.
///
/// Nothing can be done about one but to show it, so it is a message rather than a set of cases.
#[derive(Debug, Clone, thiserror::Error)]
pub struct ConfigError {
    message: String,
    origin: Option<Origin>,
    code: Option<Code>,
}

impl ConfigError {
    /// What the text of each starts with.
    pub const LABEL: &str = "config: ";

    pub(super) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), origin: None, code: None }
    }

    pub(super) fn coded(code: Code, message: impl Display) -> Self {
        Self::new(message).with_code(Some(code))
    }

    pub(super) fn at(origin: &Origin, message: impl Display) -> Self {
        Self { message: message.to_string(), origin: Some(origin.clone()), code: None }
    }

    pub(super) fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self::new(format_args!("cannot read {}: {cause}", path.display()))
    }

    /// This error as one of `owner`, such as `space "libs"`.
    pub(super) fn of(self, owner: impl Display) -> Self {
        Self { message: format!("{owner}: {}", self.message), ..self }
    }

    pub(super) fn with_code(self, code: Option<Code>) -> Self {
        Self { code: self.code.or(code), ..self }
    }

    /// The code to report it with. Most errors have none.
    pub fn code(&self) -> Option<Code> {
        self.code
    }

    pub(super) fn message(&self) -> &str {
        &self.message
    }
}

impl Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Self::LABEL, self.message)?;
        match &self.origin {
            Some(origin) => write!(f, " ({})", origin.describe(&self.message)),
            None => Ok(()),
        }
    }
}

/// The end of a message about `word`: the name that was probably meant, or nothing.
pub(super) fn did_you_mean<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, names).map(|name| format!("; did you mean {name:?}?")).unwrap_or_default()
}
