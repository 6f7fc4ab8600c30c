//! Repositories that link to each other, with none in control.
//!
//! A link is a submodule at both ends. Seen from the entry, one end is checked out and the other is
//! an empty folder, so the work trees nest as the links do.

use super::{Composition, Member, check_overrides, check_present, import, is_excluded, submodules};
use crate::base::{Code, RepoPath};
use crate::config::error::{ConfigError, Result};
use crate::config::files::Files;
use crate::config::locate::config_file;
use crate::config::root::RootConfig;
use crate::config::spanned::Spanned;

pub(super) fn find(
    files: &dyn Files,
    entry: &RootConfig,
    identity: &Spanned,
    found: &mut Composition,
) -> Result<Vec<Member>> {
    check_entry(entry)?;
    let mut members = vec![Member::entry(&identity.value, entry)];
    // For each member, the name of the one that it was reached from.
    let (mut parents, mut at) = (vec![None::<String>], 0);
    while let Some(member) = members.get(at) {
        let (name, place) = (member.name.clone(), member.path.clone());
        let links = links_of(files, member.config.as_ref().unwrap_or(entry), &name)?;
        let is_back = |to: &str| parents[at].as_deref() == Some(to);
        if let Some(parent) = &parents[at]
            && !links.iter().any(|link| link.is_link && is_back(&link.name))
        {
            let warning = format!("{parent:?} links to {name:?}, which has no link back");
            found.warnings.push((Some(Code::W332), warning));
        }
        let onward: Vec<_> = links.iter().filter(|it| it.is_link && !is_back(&it.name)).collect();
        for link in onward {
            let path = place.join(link.path.as_str());
            if is_excluded(entry, &link.name) {
                found.excluded.push((link.name.as_str().into(), Some(path)));
            } else if members.iter().any(|other| other.name == link.name) {
                let to = &link.name;
                let problem = format!(
                    "the link from {name:?} to {to:?} closes a cycle; remove it at both ends"
                );
                return Err(ConfigError::coded(Code::E338, problem));
            } else {
                members.push(open(files, entry, &link.name, path)?);
                parents.push(Some(name.clone()));
            }
        }
        members[at].submodules = links;
        at += 1;
    }
    check_listed_peers(entry, &members, found)?;
    Ok(members)
}

fn check_entry(entry: &RootConfig) -> Result<()> {
    if !(entry.fleet.configs.is_empty() && entry.imports.is_empty()) {
        let problem = "a peer imports no files, since each has its own; remove configs";
        return Err(ConfigError::coded(Code::E332, problem));
    }
    if let Some((name, _)) = entry.fleet.overrides.0.iter().find(|(_, it)| it.commit.is_some()) {
        let problem = "the file of each peer decides its `commit`; remove the override";
        return Err(name.coded(Code::E332, problem));
    }
    Ok(())
}

/// The submodules of the peer `name`, of which those that `config` lists are links.
fn links_of(files: &dyn Files, config: &RootConfig, name: &str) -> Result<Vec<super::Submodule>> {
    let mut links = submodules(files, &config.root)?;
    for peer in &config.fleet.peers {
        if peer.name.value.eq_ignore_ascii_case(name) {
            let problem = format_args!("repositories lists {name:?} itself; list only the others");
            return Err(peer.name.coded(Code::E339, problem));
        }
        let Some(link) = links.iter_mut().find(|it| it.name == peer.name.value) else { continue };
        if let Some(path) = peer.path.as_ref().filter(|path| path.value != link.path.as_str()) {
            let problem =
                format_args!(".gitmodules has {:?} at {}; make both agree", link.name, link.path);
            return Err(path.coded(Code::E332, problem));
        }
        link.is_link = true;
    }
    Ok(links)
}

fn open(files: &dyn Files, entry: &RootConfig, name: &str, path: RepoPath) -> Result<Member> {
    check_present(files, entry, name, &path)?;
    let root = path.under(&entry.root);
    let misnamed = || {
        let problem =
            format!("{path} is linked as {name:?}, so its root file needs `repository: {name}`");
        ConfigError::coded(Code::E339, problem)
    };
    let config = import(files, entry, config_file(files, &root)?.ok_or_else(misnamed)?, root)?;
    if config.fleet.identity.as_ref().is_none_or(|own| own.value != name) {
        return Err(misnamed());
    }
    let member = Member { path, ..Member::entry(name, &config) };
    Ok(Member { config: Some(config), ..member })
}

/// Holds what each peer lists against the members that the links lead to.
fn check_listed_peers(
    entry: &RootConfig,
    members: &[Member],
    found: &mut Composition,
) -> Result<()> {
    let listed = entry.fleet.peers.iter().map(|peer| &peer.name);
    let mut others: Vec<_> = members[1..].iter().map(|member| member.name.as_str()).collect();
    for name in listed {
        if others.contains(&name.value.as_str()) {
            continue;
        }
        if !is_excluded(entry, &name.value) {
            let advice =
                "add it as a submodule of that name, or exclude it with repositoryOverrides";
            let problem = format_args!("no link leads to {:?}; {advice}", name.value);
            return Err(name.coded(Code::E330, problem));
        }
        if found.excluded.iter().all(|(excluded, _)| excluded.as_str() != name.value) {
            found.excluded.push((name.value.as_str().into(), None));
        }
    }
    others.extend(found.excluded.iter().map(|(name, _)| name.as_str()));
    check_overrides(entry, &others)?;
    for member in members {
        let peers = &member.config.as_ref().unwrap_or(entry).fleet.peers;
        let is_omitted =
            |name: &&str| *name != member.name && peers.iter().all(|it| it.name.value != *name);
        let omitted: Vec<_> =
            members.iter().map(|it| it.name.as_str()).filter(is_omitted).collect();
        if !omitted.is_empty() {
            let warning = format!("repositories of {:?} omits {}", member.name, omitted.join(", "));
            found.warnings.push((Some(Code::W333), warning));
        }
    }
    Ok(())
}
