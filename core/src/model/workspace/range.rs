//! From a version to the range that asks for it.

use crate::base::Version;

/// How a provider's version is written in its consumers' manifests.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub enum RangePolicy {
    /// `^1.2.3`
    #[default]
    Caret,
    /// `~1.2.3`
    Tilde,
    /// `1.2.3`
    Exact,
    /// This text, with `{version}` replaced.
    Template(String),
}

impl RangePolicy {
    /// The policy that a keyword names. Any other text is a template.
    pub fn parse(text: &str) -> Self {
        match text {
            "" | "caret" => Self::Caret,
            "tilde" => Self::Tilde,
            "exact" => Self::Exact,
            _ => Self::Template(text.to_owned()),
        }
    }

    /// The range for `version`. An ecosystem without `^` and `~` gives the `operator` that it has.
    pub(crate) fn render(&self, version: &Version, operator: Option<&str>) -> String {
        let own = match self {
            Self::Template(text) => return text.replace("{version}", &version.to_string()),
            Self::Caret => "^",
            Self::Tilde => "~",
            Self::Exact => "",
        };
        format!("{}{version}", operator.unwrap_or(own))
    }
}
