//! What a proposal leaves in the repository, so that a release can tell from git alone what was reviewed.
//!
//! Each proposed package has one record. It is a file, because only files come through a merge, a squash
//! and a rebase alike.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::base::{BranchName, Digest, ObjectId, PackageName, RepoPath, TagName, Version};

/// The folder of the records.
pub(crate) const RECORDS: &str = ".dispat/proposed";

/// The size of the largest record, in bytes.
pub(crate) const MAX_RECORD_BYTES: usize = 4 << 20;

/// How the name of a proposal's branch starts.
pub(crate) const BRANCHES: &str = "dispat/proposal/";

/// How the title of a proposal starts. `commit.messageFormat` is not used: it may say `[skip ci]`, and
/// the merge has to start a pipeline.
pub(crate) const TITLE: &str = "chore(release): ";

/// A line of each commit of a proposal and of its description, one of which a squash takes over.
pub(crate) const SIGNATURE: &str = "Proposed by dispat.";

const FORMAT: u32 = 1;

/// What may not stand in a file name on some system.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@').remove(b'+');

/// The release of one package, as it was put up for review.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Proposed {
    pub(crate) version: Version,
    /// The branch that it is to be released from.
    pub(crate) branch: BranchName,
    /// The commit that it was planned from. Whatever else comes between that and the merge has slipped in.
    /// It also makes a second proposal of the same release differ from the first, so that there is
    /// something to merge.
    pub(crate) planned_from: ObjectId,
    /// What the manifest stated before the version was written into it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stated_before: Option<String>,
    /// Names the package's files, with the versions written and without the changelogs.
    pub(crate) files: Digest,
    /// Names the changes and the provider updates that it releases.
    pub(crate) changes: Digest,
    /// Names the paths of all files that its proposal changes, without changelogs and records.
    pub(crate) paths: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) entry: Option<ProposedEntry>,
}

/// A changelog entry before anybody has edited it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ProposedEntry {
    /// The tag in its heading, which may be that of a group.
    pub(crate) heading: TagName,
    /// Whether the proposal has written it. Otherwise a person had, ahead of the release.
    pub(crate) is_generated: bool,
    /// A short hash of each line, with spaces between them.
    pub(crate) lines: String,
}

/// Why a record cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum UnreadRecord {
    /// A later version of dispat wrote it, in this format.
    #[error("{0} has format {1}, which is newer than this version of dispat; upgrade dispat")]
    Newer(RepoPath, u32),
    /// It has been edited, or a conflict in it was badly resolved.
    #[error("{0} is not as dispat wrote it ({1}); delete the file, and propose again")]
    Malformed(RepoPath, String),
}

#[derive(Serialize, Deserialize)]
struct Document<T> {
    format: u32,
    #[serde(flatten)]
    body: T,
}

impl Proposed {
    /// Where the record of `package` is kept.
    pub(crate) fn path(package: &PackageName) -> RepoPath {
        RepoPath::new(format!("{RECORDS}/{}.json", utf8_percent_encode(package.as_str(), ESCAPED)))
    }

    pub(crate) fn parse(path: &RepoPath, bytes: &[u8]) -> Result<Self, UnreadRecord> {
        let malformed =
            |error: serde_json::Error| UnreadRecord::Malformed(path.clone(), error.to_string());
        let document: Document<serde_json::Value> =
            serde_json::from_slice(bytes).map_err(malformed)?;
        if document.format > FORMAT {
            return Err(UnreadRecord::Newer(path.clone(), document.format));
        }
        serde_json::from_value(document.body).map_err(malformed)
    }

    pub(crate) fn render(&self) -> Vec<u8> {
        let document = Document { format: FORMAT, body: self };
        let text = serde_json::to_string_pretty(&document).expect("a record is plain text");
        (text + "\n").into_bytes()
    }
}

/// The branch of the proposal for `base`. `selection` describes the packages, unless it is for all.
pub(crate) fn branch_for(base: &BranchName, selection: Option<&str>) -> BranchName {
    let Some(selection) = selection else { return BranchName::new(format!("{BRANCHES}{base}")) };
    let words = selection.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-");
    name.truncate(60);
    if name != selection {
        name = format!("{name}-{}", &Digest::of(selection).to_string()[..6]);
    }
    BranchName::new(format!("{BRANCHES}{base}--{name}"))
}

/// Whether `message` is that of a proposal's commit, of its squash, or of a merge of its branch.
pub(crate) fn is_proposal_message(message: &str, is_merge: bool) -> bool {
    let title = message.lines().next().unwrap_or_default();
    title.starts_with(TITLE) && message.lines().any(|line| line.trim() == SIGNATURE)
        || is_merge && title.contains(BRANCHES)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::is_valid_ref_name;

    #[test]
    fn a_record_stays_in_its_folder_whatever_the_package_is_called() {
        for (name, file) in [("ui", "ui"), ("@acme/ui", "@acme%2Fui"), ("../a:b", "..%2Fa%3Ab")] {
            assert_eq!(Proposed::path(&name.into()).as_str(), format!("{RECORDS}/{file}.json"));
        }
    }

    #[test]
    fn each_selection_has_a_branch_of_its_own() {
        let selections =
            [None, Some("ui"), Some("@a/ui"), Some("a-ui"), Some("packages *"), Some("é")];
        let branches = selections.map(|it| branch_for(&"release/1.x".into(), it));
        assert_eq!(branches[0].as_str(), "dispat/proposal/release/1.x");
        assert_eq!(branches[1].as_str(), "dispat/proposal/release/1.x--ui");
        assert!(branches.iter().all(|it| is_valid_ref_name(it.as_str())), "{branches:?}");
        assert_eq!(std::collections::BTreeSet::from(branches).len(), selections.len());
    }

    /// A merged proposal may wait through an upgrade of dispat, so this text must always open.
    #[test]
    fn a_record_of_format_1_opens_whole() {
        let stored = r#"{
  "format": 1,
  "version": "1.1.0-beta.2",
  "branch": "release/1.x",
  "plannedFrom": "0123456789abcdef0123456789abcdef01234567",
  "statedBefore": "1.0.0",
  "files": "3d7db37d08f9140fd09f12b9621cd0954b6d56a9d2f357fb2c7f5d62636d2fd1",
  "changes": "d0b4ba2311b3e84977dc4bb320fe72cd85426f5cf14b487a4c5352ae3ad8cb37",
  "paths": "504dbd7ea99e812ff1ef64c6a162e32890b928a3df1f9e3450aadb7037889be5",
  "entry": {
    "heading": "ui@1.1.0-beta.2",
    "isGenerated": true,
    "lines": "0a1b2c3d 4e5f6a7b"
  }
}
"#;
        let record = Proposed::parse(&"ui.json".into(), stored.as_bytes()).unwrap();
        let digests = [record.files, record.changes, record.paths];
        assert_eq!(digests, ["files", "changes", "paths"].map(Digest::of));
        assert_eq!(String::from_utf8(record.render()).unwrap(), stored);
    }

    #[test]
    fn a_record_that_cannot_be_read_says_what_to_do() {
        let error = |text: &str| Proposed::parse(&"ui.json".into(), text.as_bytes()).unwrap_err();
        assert!(error(r#"{"format":2}"#).to_string().ends_with("upgrade dispat"));
        for text in ["<<<<<<< HEAD", r#"{"format":1}"#, ""] {
            assert!(error(text).to_string().ends_with("propose again"), "{text}");
        }
    }

    #[test]
    fn a_squash_of_other_work_is_no_proposal_although_it_lists_one() {
        let listed = format!("* {TITLE}ui@1.1.0\n\n{SIGNATURE}\n");
        assert!(is_proposal_message(&format!("{TITLE}ui@1.1.0 (#3)\n\n{listed}"), false));
        assert!(!is_proposal_message(&format!("feat: take over next (#4)\n\n{listed}"), false));
    }
}
