//! Why a set of outputs is refused. Of a set that has arrived, the log gets one stable word, and never
//! the content at fault.

macro_rules! reasons {
    ($($reason:ident = $word:literal => $meaning:literal,)*) => {
        /// What is wrong with a set of outputs.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[derive(thiserror::Error)]
        #[error("{} ({})", self.meaning(), self.word())]
        #[non_exhaustive]
        pub enum InvalidOutputs {
            $(#[doc = $meaning] #[serde(rename = $word)] $reason,)*
        }

        impl InvalidOutputs {
            /// Every reason.
            pub const ALL: &[Self] = &[$(Self::$reason,)*];

            /// The word in the log's `reason`.
            pub fn word(self) -> &'static str {
                match self { $(Self::$reason => $word,)* }
            }

            /// What it means, in a few words.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$reason => $meaning,)* }
            }
        }
    };
}

reasons! {
    RootAbsent = "root-absent" => "the build did not make a path that buildOutputs declares",
    Gitlink = "gitlink" => "the outputs hold a git repository",
    EntryType = "entry-type" => "an entry is neither a file nor a symbolic link",
    Mode = "mode" => "a mode is neither 0644 nor 0755",
    DuplicatePath = "duplicate-path" => "two paths are the same, or differ only by case",
    TooManyFiles = "too-many-files" => "there are more files than transfer.maxFiles allows",
    TooManyBytes = "too-many-bytes" => "there are more bytes than transfer.maxBytes allows",
    ManifestOversize = "manifest-oversize" => "the manifest is larger than transfer.maxManifestBytes allows",
    TransferRefused = "transfer-refused" => "the mailbox refused the write that carried the outputs",
    PathAbsolute = "path-absolute" => "a path is absolute",
    PathEscape = "path-escape" => "a path holds `..`",
    PathComponent = "path-component" => "a path has a part that is empty, is `.` or is not UTF-8",
    PathGitFolder = "path-git-folder" => "a path has a part that git takes for `.git`",
    PathBackslash = "path-backslash" => "a path holds a backslash",
    PathColon = "path-colon" => "a path holds a colon",
    PathNul = "path-nul" => "a path holds a NUL",
    PathOutsideRoot = "path-outside-root" => "a path lies outside the declared roots",
    PathUnsorted = "path-unsorted" => "the manifest's entries are out of order",
    LinkAbsolute = "link-absolute" => "a symbolic link has an absolute target",
    LinkEscape = "link-escape" => "a symbolic link may lead out of its root",
    LinkTargetEmpty = "link-target-empty" => "a symbolic link has no target",
    StagedComponent = "staged-component" => "a path leads through a file or a link of the same set",
    TreeMissing = "tree-missing" => "the tree lacks a file that the manifest lists",
    TreeExtra = "tree-extra" => "the tree has a file that the manifest does not list",
    TreeType = "tree-type" => "the tree and the manifest differ on whether an entry is a link",
    TreeMode = "tree-mode" => "the tree and the manifest differ on a mode",
    TreeSize = "tree-size" => "the tree and the manifest differ on a size",
    TreeTotals = "tree-totals" => "the manifest's totals do not match its entries",
    OutputProtocol = "output-protocol" => "the manifest is of another protocol version",
    OutputIdentity = "output-identity" => "the manifest belongs to another task, source or tree",
    ManifestDigest = "manifest-digest" => "the manifest does not have the digest that names it",
    ContentDigest = "content-digest" => "a file does not have the digest that the manifest gives",
    Platform = "platform" => "the outputs were built on another platform than was asked for",
    BytesMissing = "bytes-missing" => "the files did not arrive",
    PathConflict = "path-conflict" => "two tasks wrote one path with different content",
    DestinationComponent = "destination-component" => "a link, a file or a folder is in the way at the destination",
}

impl InvalidOutputs {
    pub(crate) fn unless(self, is_sound: bool) -> Result<(), Self> {
        if is_sound { Ok(()) } else { Err(self) }
    }
}
