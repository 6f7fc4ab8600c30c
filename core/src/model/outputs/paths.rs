//! The rules that keep a set inside its roots on any file system.

use std::collections::BTreeMap;

use super::{EntryKind, File, InvalidOutputs, Mode};
use crate::base::{Digest, RepoPath};

/// The longest target of a link, in bytes.
pub(crate) const MAX_LINK_BYTES: usize = 8192;

/// Whether `path` means the same place below a folder on every system.
pub fn check_path(path: &str) -> Result<(), InvalidOutputs> {
    InvalidOutputs::PathAbsolute.unless(!path.starts_with('/'))?;
    check_characters(path)?;
    path.split('/').try_for_each(|part| match part {
        ".." => Err(InvalidOutputs::PathEscape),
        "" | "." => Err(InvalidOutputs::PathComponent),
        part => InvalidOutputs::PathGitFolder.unless(!is_git_folder(part)),
    })
}

fn check_characters(text: &str) -> Result<(), InvalidOutputs> {
    InvalidOutputs::PathNul.unless(!text.contains('\0'))?;
    InvalidOutputs::PathBackslash.unless(!text.contains('\\'))?;
    InvalidOutputs::PathColon.unless(!text.contains(':'))
}

/// Some file systems ignore case and trailing dots, and know a folder by a short name too.
fn is_git_folder(part: &str) -> bool {
    let part = part.trim_end_matches(['.', ' ']);
    part.eq_ignore_ascii_case(".git") || part.eq_ignore_ascii_case("git~1")
}

/// The folders that `path` lies in, outermost first.
pub(super) fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

pub(super) fn check_entries(roots: &[String], entries: &[File]) -> Result<(), InvalidOutputs> {
    roots.iter().try_for_each(|root| check_path(root))?;
    let roots: Vec<_> = roots.iter().map(|root| RepoPath::new(root.as_str())).collect();
    let lies_in_another = |(at, root): (usize, &RepoPath)| {
        let mut outers = roots.iter().enumerate();
        outers.any(|(other, outer)| other != at && outer.relative(root.as_str()).is_some())
    };
    InvalidOutputs::DuplicatePath.unless(!roots.iter().enumerate().any(lies_in_another))?;

    first_refused(&roots, entries).map_or(Ok(()), |(flaw, _)| Err(flaw))?;
    InvalidOutputs::PathUnsorted.unless(entries.is_sorted_by_key(|file| &file.path))
}

/// The first of `entries` that breaks a rule, by itself or together with an earlier one.
pub(crate) fn first_refused<'e>(
    roots: &[RepoPath],
    entries: &'e [File],
) -> Option<(InvalidOutputs, &'e File)> {
    // Each name in lower case, with its spelling and whether it is a folder.
    let mut names = BTreeMap::new();
    let mut check = |file: &'e File| {
        check_path(&file.path)?;
        let inside = roots.iter().find_map(|root| root.relative(&file.path));
        let inside = inside.ok_or(InvalidOutputs::PathOutsideRoot)?;
        InvalidOutputs::Mode.unless(file.mode != Mode::Other)?;
        match file.kind {
            EntryKind::File => {}
            EntryKind::Symlink => check_link(inside, file)?,
            EntryKind::Other => return Err(InvalidOutputs::EntryType),
        }
        let folders = folders_of(&file.path).map(|folder| (folder, true));
        for (path, is_folder) in folders.chain([(file.path.as_str(), false)]) {
            if let Some((known, was_folder)) = names.insert(path.to_lowercase(), (path, is_folder))
            {
                InvalidOutputs::StagedComponent.unless(was_folder == is_folder)?;
                InvalidOutputs::DuplicatePath.unless(is_folder && known == path)?;
            }
        }
        Ok(())
    };
    entries.iter().find_map(|file| Some((check(file).err()?, file)))
}

/// `inside` is the path of the link below its root.
fn check_link(inside: &str, link: &File) -> Result<(), InvalidOutputs> {
    let target = link.target.as_str();
    InvalidOutputs::LinkTargetEmpty.unless(!target.is_empty())?;
    InvalidOutputs::LinkAbsolute.unless(!target.starts_with('/'))?;
    check_characters(target)?;
    // A `..` after a name is refused, because that name may be another link: with `a -> .`, the
    // target `a/..` is outside. Leading ones climb real folders, and names only ever lead inward.
    let parts = target.split('/').filter(|part| !matches!(*part, "" | "."));
    let climbs = parts.clone().take_while(|part| *part == "..").count();
    let stays = !inside.is_empty()
        && climbs <= folders_of(inside).count()
        && parts.skip(climbs).all(|part| part != "..");
    InvalidOutputs::LinkEscape.unless(stays && target.len() <= MAX_LINK_BYTES)?;
    InvalidOutputs::ContentDigest
        .unless(link.sha256 == Digest::of(target) && link.size == target.len() as u64)
}
