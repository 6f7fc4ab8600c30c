//! Several edits to one manifest, and what came of each.

use super::{Document, Effect, FileError};
use crate::model::workspace::DependencyKind;

/// The edits of one command. They are applied in the order of the fields.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Edits {
    /// The own version.
    pub version: Option<String>,
    /// Ranges.
    pub ranges: Vec<RangeEdit>,
    /// The build number.
    pub build: Option<String>,
    /// Links to set or remove.
    pub links: Vec<LinkEdit>,
    /// Whether to remove every link.
    pub drops_links: bool,
}

/// A range for a dependency.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RangeEdit {
    /// The kind that it is declared under.
    pub kind: DependencyKind,
    /// The dependency.
    pub name: String,
    /// Its new range.
    pub range: String,
}

/// A link for a dependency.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LinkEdit {
    /// The dependency.
    pub name: String,
    /// The folder. Without one the link is removed.
    pub path: Option<String>,
}

/// What came of [`Edits`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Written {
    /// Whether the own version changed.
    pub version: bool,
    /// Whether the build number changed.
    pub build: bool,
    /// Each range.
    pub ranges: Vec<(Effect, RangeEdit)>,
    /// Each link.
    pub links: Vec<(Effect, LinkEdit)>,
}

impl Edits {
    /// Whether they ask for nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Applies them. After an error the document is not to be stored.
    pub fn apply(&self, document: &mut Document) -> Result<Written, FileError> {
        let mut written = Written::default();
        if let Some(version) = &self.version {
            written.version = document.set_version(version)? == Effect::Applied;
        }
        for edit in &self.ranges {
            let effect = document.set_range(edit.kind, &edit.name, &edit.range)?;
            written.ranges.push((effect, edit.clone()));
        }
        if let Some(build) = &self.build {
            written.build = document.set_build(build)?;
        }
        for edit in &self.links {
            let effect = match &edit.path {
                Some(path) => document.link(&edit.name, path)?,
                None => document.unlink(&edit.name)?,
            };
            written.links.push((effect, edit.clone()));
        }
        while let Some(link) = document.manifest().links.first().filter(|_| self.drops_links) {
            let name = link.name.clone();
            written.links.push((document.unlink(&name)?, LinkEdit { name, path: None }));
        }
        Ok(written)
    }
}

impl Written {
    /// How many ranges and links met with `effect`.
    pub fn count(&self, effect: Effect) -> usize {
        let (ranges, links) = (self.ranges.iter().map(|it| it.0), self.links.iter().map(|it| it.0));
        ranges.chain(links).filter(|own| *own == effect).count()
    }

    /// Whether anything changed.
    pub fn is_change(&self) -> bool {
        self.version || self.build || self.count(Effect::Applied) > 0
    }
}
