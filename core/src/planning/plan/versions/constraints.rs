//! Holds a planned version against what the package's manifests ask of it.

use crate::base::{Channel, Code, Version, read_stated};
use crate::model::workspace::{Constraint, PackageId, Workspace};
use crate::planning::plan::PackageDraft;

/// The words that PEP 440 has for a version before the final one.
const PYTHON_CHANNELS: [&str; 9] = ["alpha", "a", "beta", "b", "rc", "c", "pre", "preview", "dev"];

/// Why the planned release of `id` could not be installed, and what settles that.
pub(super) fn violation(
    workspace: &Workspace,
    id: PackageId,
    drafts: &[PackageDraft],
) -> Option<(Code, String)> {
    let draft = &drafts[id.0];
    workspace[id].stated.constraints.iter().find_map(|constraint| {
        let of_providers =
            || Some((Code::E205, unavailable(workspace, constraint, draft, drafts)?));
        of_version(constraint, &draft.next).or_else(of_providers)
    })
}

fn of_version(constraint: &Constraint, next: &Version) -> Option<(Code, String)> {
    Some(match constraint {
        Constraint::UnwritableVersion(file) => (
            Code::E203,
            format!(
                "dispat cannot write {next} where {file} takes its version from, so the old version would be built. Write it with a rule in `autoVersion.replace` or a script in `flow.version`, or set `autoVersion.writeVersion: false` if the build gets it in another way"
            ),
        ),
        Constraint::UnflattenedPom(file) => (
            Code::E203,
            format!(
                "{file} would be deployed with `${{revision}}` as its version, which no other build can resolve. Add the flatten-maven-plugin to the top POM"
            ),
        ),
        Constraint::PythonVersion
            if !next.pre.is_empty() && !PYTHON_CHANNELS.contains(&Channel::of(next).as_str()) =>
        {
            (
                Code::E204,
                format!(
                    "{next} is no Python version; move the package to the channel alpha, beta, rc or dev"
                ),
            )
        }
        Constraint::GoModule { path, major } if major.unwrap_or(1) != next.major.max(1) => {
            let advice = match major {
                Some(major) if *major > next.major => {
                    format!("Pin the version with `Release-As: {major}.0.0`")
                }
                _ => format!(
                    "End the module's path in /v{}, in go.mod and in its imports",
                    next.major
                ),
            };
            (Code::E204, format!("Go rejects v{next} for the module {path}. {advice}"))
        }
        _ => return None,
    })
}

/// What is wrong with the version of a provider that `draft` would be published with.
fn unavailable(
    workspace: &Workspace,
    constraint: &Constraint,
    draft: &PackageDraft,
    drafts: &[PackageDraft],
) -> Option<String> {
    match *constraint {
        Constraint::PrivateProvider(id) => Some(format!(
            "the package needs {}, which is private, so nobody could install it. Publish that package, or bundle it and make it a development dependency",
            drafts[id.0].name
        )),
        Constraint::NeedsRelease(id) => {
            let theirs = &drafts[id.0];
            (is_left_out(theirs) && has_no_release(theirs)).then(|| format!(
                "the package needs {0}, which has never been released, so nobody could install it. Release {0} too, with a commit such as `feat({0}): first release`. If it is published already, tag that version or list it in `initials`",
                theirs.name
            ))
        }
        Constraint::AsksForPrerelease(id) => on_prerelease(draft, &drafts[id.0]),
        Constraint::FollowsFolder { provider, is_filled_in } => {
            let theirs = &drafts[provider.0];
            let stated =
                workspace[provider].stated.version.as_ref().and_then(|it| read_stated(&it.text));
            let is_ahead = stated.is_some_and(|stated| stated > *theirs.previous());
            if is_left_out(theirs) && (has_no_release(theirs) || is_filled_in && is_ahead) {
                return Some(format!(
                    "the package would need the version in the manifest of {0}, which is not released. Release {0} too. If that version is published, tag it",
                    theirs.name
                ));
            }
            on_prerelease(draft, theirs)
        }
        Constraint::FixedRequirement(id, ref required) => {
            let (name, version) = (&drafts[id.0].name, drafts[id.0].final_version());
            (draft.due_to.contains(&id) && required < version).then(|| format!(
                "the module is released for {name} v{version}, and its go.mod requires v{required}. Commit the new requirement once {name} is released, or set `commit: {{enabled: true, push: true}}` to have dispat do that"
            ))
        }
        _ => None,
    }
}

fn is_left_out(provider: &PackageDraft) -> bool {
    provider.is_versioned && !provider.is_releasing()
}

fn has_no_release(provider: &PackageDraft) -> bool {
    provider.baseline.is_none() && !provider.base_is_initial
}

/// A provider that has never had a stable release leaves its consumers no other choice.
fn on_prerelease(draft: &PackageDraft, provider: &PackageDraft) -> Option<String> {
    let (next, name, theirs) = (&draft.next, &provider.name, provider.final_version());
    let has_stable = provider.has_stable_tag || provider.base_is_initial;
    (next.pre.is_empty() && !theirs.pre.is_empty() && has_stable).then(|| format!(
        "the stable {next} would need the prerelease {theirs} of {name}. Move this package to the channel {}, or release {name} as stable first. A fix can also go out from a branch that starts before that prerelease",
        Channel::of(theirs)
    ))
}
