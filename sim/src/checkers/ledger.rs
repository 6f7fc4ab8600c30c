//! The promise of the ledger.

use dispat_core::base::name::{RunId, TagName};
use dispat_core::protocols::ledger::{Entry, LedgerDocument, State};

use super::{Scene, Verdict, require};
use crate::call::{Kept, is_lock};
use crate::effect::Effect;
use crate::git::RefChange;
use crate::ports::Member;
use crate::setup::Pid;
use crate::shared::Shared;

#[derive(Clone, Default, Hash)]
pub(super) struct Ledger(Shared<Memory>);

#[derive(Clone, Default, Hash)]
struct Memory {
    /// The versions that the registry has taken.
    taken: Vec<TagName>,
    /// The versions that the ledger has ever held as `published`.
    published: Vec<TagName>,
    /// The `started` entries that it holds now.
    started: Vec<(usize, TagName, RunId)>,
    /// The process whose lock is on the remote, where locks can be taken over.
    holder: Option<Pid>,
    /// Those whose locks have been.
    ousted: Vec<Pid>,
}

impl Ledger {
    pub(super) fn observe(&mut self, scene: Scene<'_>, effect: &Effect) -> Verdict {
        let setup = scene.setup;
        match effect {
            Effect::Published(pid, version) if setup.demands_single_publication => {
                let is_first = insert(&mut self.0.edit().taken, version.clone());
                require!(
                    is_first,
                    SinglePublication,
                    "{} publishes {version} a second time",
                    setup.name(*pid)
                );
            }
            Effect::RefChanged(pid, change) if Kept::of(&change.name) == Some(Kept::Ledger) => {
                self.0.edit().written(scene, *pid, change)?;
            }
            Effect::RefChanged(pid, change) if setup.takes_over && is_lock(&change.name) => {
                let memory = self.0.edit();
                let ousted = std::mem::replace(&mut memory.holder, change.new.map(|_| *pid));
                if let Some(ousted) =
                    ousted.filter(|_| change.old.is_some() && change.new.is_some())
                {
                    insert(&mut memory.ousted, ousted);
                }
            }
            _ => return Ok(()),
        }
        for ousted in self.0.ousted.iter().map(|pid| setup.name(*pid)) {
            let is_fenced = self.0.started.iter().all(|(.., run)| run.as_str() != ousted);
            require!(
                is_fenced,
                TakeoverFences,
                "{ousted} has a started entry, and its lock has been taken over"
            );
        }
        Ok(())
    }
}

impl Memory {
    fn written(
        &mut self,
        Scene { setup, world }: Scene<'_>,
        pid: Pid,
        change: &RefChange,
    ) -> Verdict {
        let document = world.origin().read(&change.name).map(|entry| entry.document);
        let book = document
            .and_then(|document| LedgerDocument::parse(&change.name, &document).ok())
            .unwrap_or_default();
        let member = Member::of(&change.name);
        let started: Vec<_> =
            book.started().map(|entry| (member, version_of(entry), entry.run.clone())).collect();
        for (_, version, _) in started.iter().filter(|entry| !self.started.contains(entry)) {
            let is_new = !self.published.contains(version);
            require!(
                is_new,
                NeverStartedAgain,
                "{} writes started for {version}, which was published",
                setup.name(pid)
            );
        }
        self.started.retain(|(other, ..)| *other != member);
        self.started.extend(started);
        self.started.sort();
        for entry in book.entries.into_iter().filter(|entry| entry.state == State::Published) {
            insert(&mut self.published, version_of(&entry));
        }
        Ok(())
    }
}

fn version_of(entry: &Entry) -> TagName {
    TagName::new(format!("{}@{}", entry.package, entry.version))
}

/// Keeps `all` sorted, so that the order of arrival makes no new state. Says whether `new` is new.
fn insert<T: Ord>(all: &mut Vec<T>, new: T) -> bool {
    all.binary_search(&new).map_err(|at| all.insert(at, new)).is_err()
}
