//! One type for each kind of name, so that two kinds cannot be swapped in a call.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

macro_rules! names {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            /// Wraps `text` as it is.
            pub fn new(text: impl Into<Arc<str>>) -> Self {
                Self(text.into())
            }

            /// The name as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self::new(text)
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&*self.0, f)
            }
        }
    )*};
}

names! {
    /// A package, spelt as its folder or its configuration key is.
    PackageName;
    /// A space. A standalone package is a space of its own name.
    SpaceName;
    /// A versioning group.
    GroupName;
    /// A repository of a workspace. The name of a lone repository is empty.
    RepositoryName;
    /// A git remote, by name or by URL.
    RemoteName;
    /// A tag, without `refs/tags/`.
    TagName;
    /// A branch, without `refs/heads/`.
    BranchName;
    /// A ref in full, such as `refs/tags/v1`.
    RefName;
    /// One run of dispat: 128 random bits in hex.
    RunId;
    /// One try at taking a release lock, as the lock's message spells it.
    AttemptId;
    /// A machine of a pool, as the branches addressed to it spell it.
    NodeName;
    /// A piece of work in a pool, such as `ui:build`.
    TaskName;
    /// A path below the workspace root, separated by `/`. The root itself is empty.
    RepoPath;
}

/// The tag that holds the release lock. It is never read as a version.
pub const LOCK_TAG: &str = "dispat-release-lock";

impl RefName {
    /// Where tags live.
    pub const TAGS: &str = "refs/tags/";
    /// Where branches live.
    pub const BRANCHES: &str = "refs/heads/";

    /// The tag that this ref is, if it is one.
    pub fn as_tag(&self) -> Option<TagName> {
        self.0.strip_prefix(Self::TAGS).map(TagName::new)
    }
}

impl TagName {
    /// The ref of this tag.
    pub fn to_ref(&self) -> RefName {
        RefName::new(format!("{}{self}", RefName::TAGS))
    }
}

impl BranchName {
    /// The ref of this branch.
    pub fn to_ref(&self) -> RefName {
        RefName::new(format!("{}{self}", RefName::BRANCHES))
    }
}

impl RepoPath {
    /// This path followed by `rest`.
    #[must_use]
    pub fn join(&self, rest: &str) -> Self {
        match (self.as_str(), rest) {
            (_, "") => self.clone(),
            ("", _) => Self::new(rest),
            _ => Self::new(format!("{self}/{rest}")),
        }
    }

    /// What is left of `path` below this folder, or `None` if it lies elsewhere.
    pub fn relative<'a>(&self, path: &'a str) -> Option<&'a str> {
        match path.strip_prefix(self.as_str())? {
            rest if rest.is_empty() || self.0.is_empty() => Some(rest),
            rest => rest.strip_prefix('/'),
        }
    }

    /// The folder that holds it, unless it is the root.
    pub fn parent(&self) -> Option<Self> {
        folders_around(self.as_str()).nth(1).map(Self::new)
    }

    /// This path, then each folder above it up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// `path` as a manifest in this folder means it, unless it is absolute or leaves the root.
    pub fn resolve(&self, path: &str) -> Option<Self> {
        if path.starts_with('/') {
            return None;
        }
        let joined = self.join(&path.replace('\\', "/"));
        super::path::clean(joined.as_str()).ok().map(Self::new)
    }

    /// Where this path is on a machine that has the workspace at `root`.
    pub fn under(&self, root: &std::path::Path) -> std::path::PathBuf {
        if self.0.is_empty() { root.to_owned() } else { root.join(self.as_str()) }
    }
}

/// `folder`, then each folder above it up to the top.
pub fn folders_around(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| {
        (!folder.is_empty()).then(|| folder.rsplit_once('/').map_or("", |(parent, _)| parent))
    })
}

/// What follows the last `/` of `path`.
pub(crate) fn last_segment(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether git takes `name` for a tag or a branch.
pub fn is_valid_ref_name(name: &str) -> bool {
    let forbidden = |c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c);
    let bad_part = |part: &str| {
        part.is_empty() || part.starts_with('.') || part.strip_suffix(".lock").is_some()
    };
    !(name == "@"
        || name.starts_with('-')
        || name.ends_with('.')
        || name.contains("..")
        || name.contains("@{")
        || name.contains(forbidden)
        || name.split('/').any(bad_part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ref_names_follow_the_rules_of_git() {
        for good in ["ui@1.0.0", "@acme/ui@1.0.0", "libs/ui/v1", "café-1.0.0+7"] {
            assert!(is_valid_ref_name(good), "{good}");
        }
        for bad in
            ["", "@", "-x", "a b", "a..b", "a/", "/a", "a/.b", "a.lock/b", "a.", "a@{1", "a\n"]
        {
            assert!(!is_valid_ref_name(bad), "{bad:?}");
        }
    }

    #[test]
    fn a_folder_contains_whole_segments_only() {
        let ui = RepoPath::new("libs/ui");
        assert_eq!(ui.relative("libs/ui/a.rs"), Some("a.rs"));
        assert_eq!(ui.relative("libs/ui"), Some(""));
        assert_eq!(ui.relative("libs/ui-kit/a.rs"), None);
        assert_eq!(RepoPath::default().relative("libs/ui"), Some("libs/ui"));
    }
}
