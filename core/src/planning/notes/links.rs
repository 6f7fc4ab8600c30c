//! The addresses of a repository's commits, pull requests and comparisons.
//!
//! Where the forge is not known, the shapes are those that GitHub, Gitea and GitLab all serve or
//! redirect.

use percent_encoding::utf8_percent_encode;

use crate::base::{ObjectId, TagName};
use crate::formats::commit::PullRequest;
use crate::model::workspace::{
    ESCAPED_IN_PATHS, ForgeKind, Links, Package, RepositoryId, Workspace,
};

/// The pages of one repository.
#[derive(Clone, Copy)]
pub(super) struct Pages<'a> {
    url: &'a str,
    kind: Option<ForgeKind>,
}

impl<'a> Pages<'a> {
    /// The pages of `repository` that the notes of `package` link to, if they do.
    ///
    /// What a package states of its page and its forge is about its own repository.
    pub(super) fn of(
        workspace: &'a Workspace,
        package: &'a Package,
        repository: RepositoryId,
    ) -> Option<Self> {
        let is_own = repository == package.repository;
        let of_remote = workspace.repositories.get(repository.0).and_then(|it| it.website.as_ref());
        let website = match &package.changelog.links {
            Links::Off => return None,
            Links::To(stated) if is_own => stated,
            Links::To(_) | Links::ToRemote => of_remote?,
        };
        let stated_kind = package.forge.kind.filter(|_| is_own);
        // Releases may go to a mirror, so what the host is known to be comes first.
        Some(Self { url: &website.url, kind: website.kind.or(stated_kind) })
    }

    pub(super) fn commit(self, id: ObjectId) -> String {
        self.page(format_args!("commit/{id}"))
    }

    pub(super) fn comparison(self, old: &TagName, new: &TagName) -> String {
        let [old, new] = [old, new].map(|tag| utf8_percent_encode(tag.as_str(), ESCAPED_IN_PATHS));
        self.page(format_args!("compare/{old}...{new}"))
    }

    pub(super) fn request(self, request: PullRequest) -> Option<String> {
        use PullRequest::{Bang, Hash};
        let (page, number) = match (self.kind, request) {
            (Some(ForgeKind::GitHub), Hash(number)) => ("pull", number),
            (Some(ForgeKind::Gitea), Hash(number) | Bang(number)) => ("pulls", number),
            (Some(ForgeKind::GitLab), Bang(number)) => ("merge_requests", number),
            // GitHub and Gitea lead on from there to a pull request of that number.
            (Some(ForgeKind::GitLab) | None, Hash(number)) => ("issues", number),
            (Some(ForgeKind::GitHub) | None, Bang(_)) => return None,
        };
        Some(self.page(format_args!("{page}/{number}")))
    }

    fn page(self, path: std::fmt::Arguments<'_>) -> String {
        let scope = if self.kind == Some(ForgeKind::GitLab) { "/-" } else { "" };
        format!("{}{scope}/{path}", self.url)
    }
}
