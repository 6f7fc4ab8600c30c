//! Whose name is on the commits and tags that dispat makes for its own use.
//!
//! A server may check the addresses of whatever is pushed to it, so they are those of the release
//! commit. They are read from git's configuration here, since a wire may have no `git` program.

use std::env;
use std::sync::{Arc, OnceLock};

use dispat_core::model::workspace::CommitSettings;

const FALLBACK_NAME: &str = "dispat";
const FALLBACK_EMAIL: &str = "dispat@localhost";

/// An author and a committer, each as `name <address>`. The committer is the tagger too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Identity {
    pub(super) author: String,
    pub(super) committer: String,
}

/// The identity of one writer. It is fixed at its first use, because an object that is written
/// twice must get the same id, whatever a script does to git's configuration in between.
#[derive(Debug, Clone, Default)]
pub(super) struct Writer {
    name: Option<String>,
    email: Option<String>,
    identity: Arc<OnceLock<Identity>>,
}

impl Writer {
    pub(super) fn new(settings: &CommitSettings) -> Self {
        Self { name: settings.name.clone(), email: settings.email.clone(), ..Self::default() }
    }

    /// Whether dispat's own configuration gives the address.
    pub(super) fn is_stated(&self) -> bool {
        self.email.is_some()
    }

    /// Its identity. `open` gives the repository whose configuration counts.
    pub(super) fn identity<E>(
        &self,
        open: impl FnOnce() -> Result<gix::Repository, E>,
    ) -> Result<Identity, E> {
        if let Some(identity) = self.identity.get() {
            return Ok(identity.clone());
        }
        let repository = open()?;
        let [author, committer] = ["author", "committer"].map(|it| self.person(&repository, it));
        Ok(self.identity.get_or_init(|| Identity { author, committer }).clone())
    }

    /// The committer, unless git would have to make up a part of that.
    pub(super) fn configured_committer(&self, repository: &gix::Repository) -> Option<String> {
        let (name, email) = self.find(repository, "committer");
        Some(format!("{} <{}>", name?, email?))
    }

    fn person(&self, repository: &gix::Repository, role: &str) -> String {
        let (name, email) = self.find(repository, role);
        let name = name.as_deref().unwrap_or(FALLBACK_NAME);
        format!("{name} <{}>", email.as_deref().unwrap_or(FALLBACK_EMAIL))
    }

    /// The name and the address, found in git's order. `commit.name` and `commit.email` count as `user.*`.
    fn find(&self, repository: &gix::Repository, role: &str) -> (Option<String>, Option<String>) {
        let config = repository.config_snapshot();
        let setting = |key: String| config.string(key.as_str()).map(|value| value.to_string());
        let find = |field: &str, stated: &Option<String>| {
            let sources = [
                env::var(format!("GIT_{role}_{field}").to_uppercase()).ok(),
                setting(format!("{role}.{field}")),
                stated.clone(),
                setting(format!("user.{field}")),
                env::var("EMAIL").ok().filter(|_| field == "email"),
            ];
            sources.into_iter().flatten().map(|it| cleaned(&it)).find(|it| !it.is_empty())
        };
        (find("name", &self.name), find("email", &self.email))
    }
}

impl Identity {
    /// That of `commit`, unless it is malformed or its writer had no address.
    pub(super) fn of(commit: &gix::objs::CommitRef<'_>) -> Option<Self> {
        let person = |it: gix::actor::SignatureRef<'_>| {
            let [name, email] = [it.name, it.email].map(|part| cleaned(&part.to_string()));
            (!name.is_empty() && email != FALLBACK_EMAIL).then(|| format!("{name} <{email}>"))
        };
        let (author, committer) = (commit.author().ok()?, commit.committer().ok()?);
        Some(Self { author: person(author)?, committer: person(committer)? })
    }
}

/// `text` without what would end a name or an address in a header.
fn cleaned(text: &str) -> String {
    text.replace(|c: char| c.is_control() || c == '<' || c == '>', "").trim().to_owned()
}
