//! Collects diagnostics in the order the phases raise them.

use super::outcome::Diagnostic;
use crate::code::Code;
use crate::name::PackageName;
use crate::object_id::ObjectId;

#[derive(Debug, Default)]
pub(super) struct Findings(Vec<Diagnostic>);

impl Findings {
    pub(super) fn add(&mut self, code: Code, message: impl Into<String>) -> Added<'_> {
        Added(self.0.push_mut(Diagnostic {
            code,
            message: message.into(),
            package: None,
            commit: None,
        }))
    }

    pub(super) fn into_vec(self) -> Vec<Diagnostic> {
        self.0
    }
}

/// The diagnostic just added, to be told what it concerns.
pub(super) struct Added<'a>(&'a mut Diagnostic);

impl Added<'_> {
    pub(super) fn about(self, package: &PackageName) -> Self {
        self.0.package = Some(package.clone());
        self
    }

    pub(super) fn at(self, commit: ObjectId) -> Self {
        self.0.commit = Some(commit);
        self
    }
}

/// A fatal error that leaves nothing to plan. Its diagnostic is the only one.
#[derive(Debug)]
pub(super) struct Stopped;

/// `a, b, c`
pub(super) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
