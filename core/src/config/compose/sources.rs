//! A control repository, its submodules, and the files that it imports from them.

use std::path::{Path, PathBuf};

use super::{Composition, Member, check_overrides, check_present, import, is_excluded, submodules};
use crate::base::Code;
use crate::base::path::resolve;
use crate::config::error::{ConfigError, Result};
use crate::config::files::Files;
use crate::config::keys::fleet::CONTROL;
use crate::config::root::RootConfig;

pub(super) fn find(
    files: &dyn Files,
    entry: &RootConfig,
    found: &mut Composition,
) -> Result<Vec<Member>> {
    let mut links = submodules(files, &entry.root)?;
    if let Some(link) = links.iter().find(|link| link.name.eq_ignore_ascii_case(CONTROL)) {
        let remedy = "has the name of the control repository; rename it in .gitmodules";
        let problem = format_args!("submodule {:?} {remedy}", link.name);
        return Err(ConfigError::coded(Code::E330, problem));
    }
    check_overrides(entry, &links.iter().map(|link| link.name.as_str()).collect::<Vec<_>>())?;
    let mut members = Vec::new();
    for link in &mut links {
        if is_excluded(entry, &link.name) {
            found.excluded.push((link.name.as_str().into(), Some(link.path.clone())));
            continue;
        }
        check_present(files, entry, &link.name, &link.path)?;
        link.is_link = true;
        let mut source = Member { path: link.path.clone(), ..Member::entry(&link.name, entry) };
        source.submodules = submodules(files, &link.path.under(&entry.root))?;
        members.push(source);
    }
    for file in imported_files(entry) {
        import_into(files, entry, file, &mut members, found)?;
    }
    for (name, keys) in &entry.fleet.overrides.0 {
        let source = members.iter_mut().find(|source| source.name == name.value);
        let Some((source, commit)) = source.zip(keys.commit.clone()) else { continue };
        if source.config.is_some() {
            let problem = "is imported, so its own file decides `commit`; remove the override";
            return Err(name.coded(Code::E332, format_args!("{:?} {problem}", source.name)));
        }
        source.commit = commit;
    }
    members.push(Member { submodules: links, ..Member::entry(CONTROL, entry) });
    Ok(members)
}

/// Each file once, however often it is named.
fn imported_files(entry: &RootConfig) -> Vec<PathBuf> {
    let folder = entry.files.first().and_then(|file| file.parent()).unwrap_or(&entry.root);
    let stated = entry.fleet.configs.iter().map(|file| resolve(folder, Path::new(&file.value)));
    let mut all: Vec<_> =
        stated.chain(entry.imports.iter().map(|file| resolve(&entry.root, file))).collect();
    all.sort();
    all.dedup();
    all
}

fn import_into(
    files: &dyn Files,
    entry: &RootConfig,
    file: PathBuf,
    sources: &mut [Member],
    found: &mut Composition,
) -> Result<()> {
    let mut excluded = found.excluded.iter().filter_map(|(_, folder)| folder.as_ref());
    if excluded.any(|folder| file.starts_with(folder.under(&entry.root))) {
        return Ok(());
    }
    let fail = |code, problem: &str| {
        Err(ConfigError::coded(code, format_args!("configs: {} {problem}", file.display())))
    };
    let Some(source) = sources.iter_mut().find(|it| file.starts_with(it.path.under(&entry.root)))
    else {
        return fail(Code::E331, "lies in no submodule; import the root file of a source");
    };
    if source.config.is_some() {
        return fail(Code::E332, "is the second file of its repository; import one of them");
    }
    let config = import(files, entry, file, source.path.under(&entry.root))?;
    if config.unsafe_disable_lock {
        let warning = format!(
            "unsafeDisableLock in the file of {:?} is ignored; only the control repository decides that",
            source.name
        );
        found.warnings.push((None, warning));
    }
    source.commit = config.commit.clone();
    source.config = Some(config);
    Ok(())
}
