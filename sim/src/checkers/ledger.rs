//! The promise of the ledger.

use crate::refs::{RefKind, is_lock, member_of};
use std::collections::BTreeSet;

use dispat_core::base::{RunId, TagName};
use dispat_core::protocols::ledger::{Entry, LedgerDocument, State};

use super::{Situation, Verdict, require};
use crate::effect::Effect;
use crate::git::RefChange;
use crate::setup::Pid;
use crate::shared::Shared;

#[derive(Clone, Default, Hash)]
pub(super) struct Ledger(Shared<Memory>);

#[derive(Clone, Default, Hash)]
struct Memory {
    /// The versions that the registry has taken.
    taken: BTreeSet<TagName>,
    /// The versions that the ledger has ever held as `published`.
    published: BTreeSet<TagName>,
    /// The `started` entries that it holds now.
    started: BTreeSet<(usize, TagName, RunId)>,
    /// The process whose lock is on the remote, where locks can be taken over.
    holder: Option<Pid>,
    /// Those whose locks have been.
    ousted: BTreeSet<Pid>,
}

impl Ledger {
    pub(super) fn observe(&mut self, situation: Situation<'_>, effect: &Effect) -> Verdict {
        let setup = situation.setup;
        match effect {
            Effect::Published(pid, version) if setup.demands_single_publication => {
                let is_first = self.0.edit().taken.insert(version.clone());
                let name = setup.name(*pid);
                require!(is_first, SinglePublication, "{name} publishes {version} a second time");
            }
            Effect::RefChanged(pid, change)
                if RefKind::of(&change.name) == Some(RefKind::Ledger) =>
            {
                self.0.edit().written(situation, *pid, change)?;
            }
            Effect::RefChanged(pid, change) if setup.takes_over && is_lock(&change.name) => {
                let memory = self.0.edit();
                let ousted = std::mem::replace(&mut memory.holder, change.new.map(|_| *pid));
                let is_takeover = change.old.is_some() && change.new.is_some();
                memory.ousted.extend(ousted.filter(|_| is_takeover));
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
    fn written(&mut self, situation: Situation<'_>, pid: Pid, change: &RefChange) -> Verdict {
        let Situation { setup, world } = situation;
        let document = world.origin.read(&change.name).map(|entry| entry.document);
        let ledger = document.and_then(|it| LedgerDocument::parse(&change.name, &it).ok());
        let ledger = ledger.unwrap_or_default();
        let member = member_of(&change.name);
        let started: Vec<_> =
            ledger.started().map(|entry| (member, version_of(entry), entry.run.clone())).collect();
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

        let published = ledger.entries.iter().filter(|entry| entry.state == State::Published);
        self.published.extend(published.map(version_of));
        Ok(())
    }
}

fn version_of(entry: &Entry) -> TagName {
    TagName::new(format!("{}@{}", entry.package, entry.version))
}
