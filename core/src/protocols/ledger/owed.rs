//! The releases on a forge that are still to be made.
//!
//! One is written down before its tag is pushed, since the tag takes the publication out of the
//! ledger. It holds all that the release says, so a later run needs neither its commit nor its plan.
//! No publication depends on this list.

use serde::{Deserialize, Serialize};

use crate::base::{Digest, PackageName, TagName};

/// A ledger that outgrew its ref could take no publication. Above the first size a release loses its
/// fingerprints and then its text, and above the second the oldest are forgotten.
const ROOM_FOR_TEXTS: usize = 1 << 20;
const ROOM: usize = 2 << 20;

/// About what the keys, the package, the version, the tag and the commit take.
const FIXED_SIZE: usize = 256;

const NO_TEXT: &str = "The notes of this release are in its changelog, or in the commit history.\n";

/// A release that a version is due on its forge.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwedRelease {
    /// The package.
    pub package: PackageName,
    /// Its version.
    pub version: String,
    /// The tag of that version.
    pub tag: TagName,
    /// Where the forge puts the tag if it lacks it.
    pub commit: String,
    /// The title of the release.
    pub name: String,
    /// Its notes.
    pub text: String,
    /// Whether a higher stable version had been released.
    #[serde(rename = "backport", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_backport: bool,
    /// The names of its files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assets: Vec<String>,
    /// What a later run knows those files by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Fingerprint>,
    /// Whether it has to wait for its tag, which is not on `commit`.
    #[serde(rename = "awaitsTag", default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_tag: bool,
}

/// Where a file of a release was, and what it held.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Its path: from the root of the repository if it lies there, and else absolute.
    pub path: String,
    /// Its length.
    pub size: u64,
    /// The hash of its content.
    pub sha256: Digest,
}

impl OwedRelease {
    pub(crate) fn is_of(&self, package: &PackageName, version: &str) -> bool {
        self.package == *package && self.version == version
    }

    fn size(&self) -> usize {
        // JSON spells some characters with more bytes.
        let escapes = self.text.bytes().filter(|byte| *byte < b' ' || b"\"\\".contains(byte));
        let escapes: usize = escapes.map(|byte| if byte == b'\n' { 1 } else { 5 }).sum();
        let assets: usize = self.assets.iter().map(|name| name.len() + 3).sum();
        let files = serde_json::to_string(&self.files).map_or(0, |json| json.len());
        FIXED_SIZE + self.name.len() + self.text.len() + escapes + assets + files
    }
}

/// Puts `release` last in `owed`, in place of any of the same version.
pub(super) fn remember(owed: &mut Vec<OwedRelease>, release: &OwedRelease) {
    owed.retain(|it| !it.is_of(&release.package, &release.version));
    let mut size: usize = owed.iter().map(OwedRelease::size).sum();
    let mut release = release.clone();
    if size + release.size() > ROOM_FOR_TEXTS {
        release.files.clear();
    }
    if size + release.size() > ROOM_FOR_TEXTS {
        release.text = NO_TEXT.into();
    }
    size += release.size();
    owed.push(release);
    while size > ROOM {
        size -= owed.remove(0).size();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn release(number: usize, text: &str) -> OwedRelease {
        OwedRelease {
            package: "ui".into(),
            version: format!("1.0.{number}"),
            tag: TagName::new(format!("ui@1.0.{number}")),
            commit: "1".repeat(40),
            name: String::new(),
            text: text.into(),
            is_backport: false,
            assets: Vec::new(),
            files: Vec::new(),
            awaits_tag: false,
        }
    }

    #[test]
    fn a_version_is_owed_once() {
        let mut owed = vec![release(0, "old"), release(1, "")];
        remember(&mut owed, &release(0, "new"));
        assert_eq!(owed, [release(1, ""), release(0, "new")]);
    }

    #[test]
    fn a_release_without_fingerprints_is_read_and_a_full_list_drops_them_first() {
        let old = r#"{"package":"ui","version":"1.0.0","tag":"ui@1.0.0","commit":"1","name":"","text":"","assets":["a"]}"#;
        let read: OwedRelease = serde_json::from_str(old).unwrap();
        assert_eq!(serde_json::to_string(&read).unwrap(), old);

        let file = Fingerprint { path: "dist/a".into(), size: 1, sha256: Digest::of("a") };
        let mut owed = Vec::new();
        remember(&mut owed, &OwedRelease { files: vec![file; 20_000], ..release(0, "text") });
        assert_eq!(owed, [release(0, "text")]);
    }

    #[test]
    fn the_list_gives_up_texts_and_then_its_oldest_to_stay_small() {
        let (mut owed, text) = (Vec::new(), "x".repeat(600_000));
        (0..2).for_each(|number| remember(&mut owed, &release(number, &text)));
        assert_eq!(owed, [release(0, &text), release(1, NO_TEXT)]);
        let named = |number| OwedRelease { name: text.clone(), ..release(number, "") };
        (2..8).for_each(|number| remember(&mut owed, &named(number)));
        assert!(serde_json::to_string(&owed).unwrap().len() <= ROOM);
        assert_eq!(owed.last().unwrap().version, "1.0.7");
    }
}
