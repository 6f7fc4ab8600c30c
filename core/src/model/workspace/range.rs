//! The key `range`.

/// How a provider's version is written in its consumers' manifests.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub enum RangePolicy {
    /// The declared form, with its lower bound moved.
    #[default]
    Keep,
    /// `^1.2.3`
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
            "" | "keep" => Self::Keep,
            "caret" => Self::Caret,
            "tilde" => Self::Tilde,
            "exact" => Self::Exact,
            _ => Self::Template(text.to_owned()),
        }
    }
}
