//! The variables that list packages, and the file that lists them all.
//!
//! Linux refuses to start a process with one variable over 128 KiB, or with a few megabytes of them.
//! So each family of variables is held to that size, and the file is what is always whole.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::base::{Bump, Channel, PackageName, Variables, key_of};
use crate::model::outcome::{PackageOutcome, Status};
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::{Plan, Planned, ProviderUpdate};
use crate::planning::variables::release_variables;

/// The most bytes that one family of variables takes.
const MAX_FAMILY_BYTES: usize = 128 << 10;

/// The longest value, which leaves room for its name.
pub(super) const MAX_VALUE_BYTES: usize = MAX_FAMILY_BYTES - 1024;

/// The layout of the file.
const FORMAT: u32 = 1;

/// A package's key with the ends of its variables' names and their values.
type Member<'k> = (&'k str, Vec<(&'static str, String)>);

/// The variables that describe `planned` outside a run, and the file that lists the workspace.
pub fn describe(workspace: &Workspace, plan: &Plan, planned: &Planned) -> (Variables, Vec<u8>) {
    let listing = Listing::new(workspace, plan);
    (listing.package_variables(planned, &planned.updates), listing.file(&[]))
}

pub(super) struct Listing<'a> {
    workspace: &'a Workspace,
    plan: &'a Plan,
    /// The packages that own their key.
    keys: BTreeMap<PackageId, (String, &'a Planned)>,
    /// The packages that do not, with the key and its owner.
    pub(super) clashes: Vec<(&'a PackageName, String, &'a PackageName)>,
    /// The `WORKSPACE_` family, if the whole of it fits.
    whole: Option<Variables>,
    was_cut: Cell<bool>,
}

impl<'a> Listing<'a> {
    pub(super) fn new(workspace: &'a Workspace, plan: &'a Plan) -> Self {
        let (mut keys, mut clashes, mut owners) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
        for planned in &plan.packages {
            let name = &workspace[planned.id].name;
            let key = key_of(name);
            match *owners.entry(key.clone()).or_insert(name) {
                owner if owner == name => drop(keys.insert(planned.id, (key, planned))),
                owner => clashes.push((name, key, owner)),
            }
        }
        let mut listing =
            Self { workspace, plan, keys, clashes, whole: None, was_cut: Cell::new(false) };
        let whole = listing.workspace_family(plan.packages.iter().map(|planned| planned.id));
        listing.whole = (!listing.was_cut()).then_some(whole);
        listing
    }

    /// Whether any variables so far have been less than whole.
    pub(super) fn was_cut(&self) -> bool {
        self.was_cut.get()
    }

    /// Every package if they fit, else `package` and its providers.
    pub(super) fn workspace_variables(&self, package: Option<PackageId>) -> Variables {
        self.whole.clone().unwrap_or_else(|| {
            let providers =
                package.into_iter().flat_map(|id| self.workspace[id].distinct_providers());
            self.workspace_family(package.into_iter().chain(providers))
        })
    }

    /// All that the plan says to a script of `planned`.
    pub(super) fn package_variables(
        &self,
        planned: &Planned,
        updates: &[ProviderUpdate],
    ) -> Variables {
        let mut variables = self.workspace_variables(Some(planned.id));
        variables.append(&mut release_variables(self.workspace, planned));
        variables.append(&mut self.change_variables(planned, updates));
        variables
    }

    /// The release notes of `planned`, and the provider versions that it takes up.
    fn change_variables(&self, planned: &Planned, updates: &[ProviderUpdate]) -> Variables {
        let members = updates.iter().filter_map(|update| {
            let provider = &self.workspace[update.provider];
            let values = vec![
                ("NAME", provider.name.to_string()),
                ("SPACE", self.workspace[provider.space].name.to_string()),
                ("OLD_VERSION", update.old.as_ref().map(ToString::to_string).unwrap_or_default()),
                ("NEW_VERSION", update.new.to_string()),
                ("CHANNEL", Channel::of(&update.new).to_string()),
            ];
            Some((self.key(update.provider)?, values))
        });
        let mut variables = self.listed_family("UPDATED", members);
        for (name, bump) in
            [("BREAKING_CHANGES", Bump::Major), ("FEATURES", Bump::Minor), ("FIXES", Bump::Patch)]
        {
            let notes = planned.notes.iter().filter(|note| note.bump == bump);
            // A variable can hold any text but a NUL.
            let lines = notes.map(|note| note.description.replace('\0', "\u{fffd}"));
            variables.insert(format!("DISPAT_{name}"), self.join(lines, "\n"));
        }
        let moves = (updates.iter()).map(|update| {
            format!("{}: {}", self.workspace[update.provider].name, update.versions())
        });
        variables.insert("DISPAT_DEPENDENCIES".into(), self.join(moves, "\n"));
        variables
    }

    /// What became of every package.
    pub(super) fn outcome_variables(&self, outcomes: &[PackageOutcome]) -> Variables {
        let ends = || {
            outcomes.iter().map(|outcome| (&self.plan.packages[outcome.position], &outcome.status))
        };
        let members = ends().filter_map(|(planned, status)| {
            let mut values = vec![
                ("NAME", self.workspace[planned.id].name.to_string()),
                ("STATUS", status.as_str().to_owned()),
                ("OLD_VERSION", planned.previous().to_string()),
                ("NEW_VERSION", planned.next.to_string()),
                ("CHANNEL", planned.channel.to_string()),
            ];
            match status {
                Status::Failed { stage, .. } => values.push(("FAILED_STAGE", stage.to_string())),
                Status::Skipped { blocked_by } => {
                    values.push(("BLOCKED_BY", blocked_by.to_string()));
                }
                Status::Published | Status::Cancelled => {}
            }
            Some((self.key(planned.id)?, values))
        });
        let (mut variables, _) = self.family("RESULT", members);
        let mut list = |word: &str, packages: &mut dyn Iterator<Item = &Planned>| {
            let keys = packages.filter_map(|planned| self.key(planned.id));
            variables
                .insert(format!("DISPAT_{}_PACKAGES", word.to_uppercase()), self.join(keys, " "));
        };
        for word in Status::WORDS {
            let ended_so = ends().filter(|(_, status)| status.as_str() == word);
            list(word, &mut ended_so.map(|(planned, _)| planned));
        }
        list("unplanned", &mut self.plan.packages.iter().filter(|planned| !planned.is_releasing()));
        variables
    }

    /// The JSON document behind `DISPAT_WORKSPACE_FILE`.
    pub(super) fn file(&self, outcomes: &[PackageOutcome]) -> Vec<u8> {
        let describe = |planned: &Planned| {
            let package = &self.workspace[planned.id];
            json!({
                "name": package.name,
                "key": self.key(planned.id),
                "space": self.workspace[package.space].name,
                "path": package.dir,
                "version": planned.final_version().to_string(),
                "oldVersion": planned.previous().to_string(),
                "channel": final_channel(planned).as_str(),
                "releasing": planned.is_releasing(),
            })
        };
        let mut packages: Vec<Value> = self.plan.packages.iter().map(describe).collect();
        for PackageOutcome { position, status, .. } in outcomes {
            let entry = &mut packages[*position];
            entry["status"] = status.as_str().into();
            match status {
                Status::Failed { stage, .. } => entry["failedStage"] = stage.as_str().into(),
                Status::Skipped { blocked_by } => entry["blockedBy"] = blocked_by.as_str().into(),
                Status::Published | Status::Cancelled => {}
            }
        }
        format!("{}\n", json!({ "format": FORMAT, "packages": packages })).into_bytes()
    }

    fn key(&self, package: PackageId) -> Option<&str> {
        self.keys.get(&package).map(|(key, _)| key.as_str())
    }

    fn workspace_family(&self, packages: impl Iterator<Item = PackageId>) -> Variables {
        let members = packages.filter_map(|id| self.keys.get(&id)).map(|(key, planned)| {
            let values = vec![
                ("NAME", self.workspace[planned.id].name.to_string()),
                ("VERSION", planned.final_version().to_string()),
                ("CHANNEL", final_channel(planned).to_string()),
                ("RELEASING", planned.is_releasing().to_string()),
            ];
            (key.as_str(), values)
        });
        self.listed_family("WORKSPACE", members)
    }

    /// A family with the variable that lists its members.
    fn listed_family<'k>(
        &self,
        family: &str,
        members: impl Iterator<Item = Member<'k>>,
    ) -> Variables {
        let (mut variables, keys) = self.family(family, members);
        variables.insert(format!("DISPAT_{family}_PACKAGES"), keys.join(" "));
        variables
    }

    /// The variables of as many members as fit, and their keys.
    fn family<'k>(
        &self,
        family: &str,
        members: impl Iterator<Item = Member<'k>>,
    ) -> (Variables, Vec<&'k str>) {
        let (mut variables, mut keys, mut bytes) = (Variables::new(), Vec::new(), 0);
        for (key, values) in members {
            let name = |(end, value)| (["DISPAT", family, key, end].join("_"), value);
            let named: Vec<_> = values.into_iter().map(name).collect();
            for (name, value) in &named {
                bytes += name.len() + value.len() + "=\0".len();
            }
            if bytes > MAX_FAMILY_BYTES {
                self.was_cut.set(true);
                break;
            }
            variables.extend(named);
            keys.push(key);
        }
        (variables, keys)
    }

    /// As many whole items as fit in one value.
    fn join(&self, items: impl Iterator<Item: AsRef<str>>, separator: &str) -> String {
        let mut text = String::new();
        for item in items {
            let separator = if text.is_empty() { "" } else { separator };
            if text.len() + separator.len() + item.as_ref().len() > MAX_VALUE_BYTES {
                self.was_cut.set(true);
                break;
            }
            text.extend([separator, item.as_ref()]);
        }
        text
    }
}

fn final_channel(planned: &Planned) -> &Channel {
    if planned.is_releasing() { &planned.channel } else { &planned.old_channel }
}
