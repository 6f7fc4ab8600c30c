//! The rules of planning, by example, and the repository builder that the examples share.

mod channels;
mod check;
mod corrections;
mod fleets;
mod groups;
mod merges;
mod messages;
mod pins;
mod propagation;
mod properties;
mod requests;
mod reverts;
mod scopes;
mod tags;

use std::collections::BTreeSet;

use super::{Plan, Planned, plan};
use crate::base::ObjectId;
use crate::model::history::History;
use crate::model::workspace::{Dependency, DependencyKind, Package, PackageId, Workspace};

#[derive(Debug, Clone, Default)]
struct Repo {
    workspace: Workspace,
    history: History,
}

impl Repo {
    /// `core, ui: core, app: core ui` is three packages, each followed by its providers. A package's
    /// folder has its name.
    fn unreleased(packages: &str) -> Self {
        let mut repo = Self::default();
        repo.workspace.non_package_scopes.push("release".into());
        let declared = packages.split(", ").map(|it| it.split_once(": ").unwrap_or((it, "")));
        let names = declared.clone().map(|(name, _)| Package::new(name.into(), name.into()));
        repo.workspace.packages.extend(names);
        for (name, providers) in declared {
            for provider in providers.split_whitespace() {
                let edge =
                    Dependency { provider: repo.id(provider), kind: DependencyKind::Runtime };
                repo.package(name).providers.push(edge);
            }
        }
        repo
    }

    /// The same, with a first commit that has `tags`.
    fn tagged(packages: &str, tags: &str) -> Self {
        let mut repo = Self::unreleased(packages);
        repo.commit("chore(release): start");
        repo.tag(tags);
        repo
    }

    /// The same, with every package released as 1.0.0.
    fn of(packages: &str) -> Self {
        let names = Self::unreleased(packages).workspace.packages.into_iter().map(|it| it.name);
        Self::tagged(packages, &spaced(names.map(|name| format!("{name}@1.0.0"))))
    }

    fn id(&self, name: &str) -> PackageId {
        self.workspace.packages().find(|(_, package)| package.name.as_str() == name).unwrap().0
    }

    fn package(&mut self, name: &str) -> &mut Package {
        let id = self.id(name);
        &mut self.workspace.packages[id.0]
    }

    fn commit(&mut self, message: &str) -> ObjectId {
        self.history.commit(message, &[])
    }

    /// A copy with one more commit.
    fn with(&self, message: &str) -> Self {
        self.with_files(message, &[])
    }

    fn with_files(&self, message: &str, paths: &[&str]) -> Self {
        let mut copy = self.clone();
        copy.history.commit(message, paths);
        copy
    }

    fn tag(&mut self, tags: &str) {
        tags.split_whitespace().for_each(|tag| self.history.tag(tag));
    }

    /// Tags all that the plan releases.
    fn release(&mut self) {
        self.tag(&self.releases().join(" "));
    }

    fn plan(&self) -> Plan {
        plan(&self.workspace, &self.history)
    }

    fn planned(&self, name: &str) -> Planned {
        self.plan().packages.into_iter().find(|planned| planned.id == self.id(name)).unwrap()
    }

    /// The tags that the plan would make, in plan order.
    fn releases(&self) -> Vec<String> {
        let tag = |it: &Planned| self.workspace[it.id].tags.render(&it.next).to_string();
        self.plan().releasing().map(tag).collect()
    }

    fn notes(&self, name: &str) -> Vec<String> {
        self.planned(name).notes.iter().map(|note| note.description.to_string()).collect()
    }

    /// The message of the first diagnostic with `code`.
    fn message(&self, code: &str) -> String {
        self.plan().diagnostics.into_iter().find(|it| it.code.as_str() == code).unwrap().message
    }

    /// A copy with the commit that the `git commit` in the message of `code` makes.
    fn following(&self, code: &str) -> Self {
        let message = self.message(code);
        let paragraphs = message.split(" -m '").skip(1).filter_map(|it| it.split('\'').next());
        self.with(&paragraphs.collect::<Vec<_>>().join("\n\n"))
    }

    /// Asserts the tags that the plan would make, and its distinct codes in sorted order.
    #[track_caller]
    fn expect(&self, releases: &str, codes: &str) {
        let found: BTreeSet<_> = self.plan().diagnostics.iter().map(|it| it.code).collect();
        assert_eq!((&*self.releases().join(" "), &*spaced(found)), (releases, codes));
    }
}

fn spaced(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}
