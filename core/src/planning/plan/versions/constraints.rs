//! Holds a planned version against what the package's manifests ask of it.

use crate::base::{Channel, Code, PackageName, Version, quote, read_stated};
use crate::model::workspace::{Constraint, PackageId, Workspace};
use crate::planning::plan::PackageDraft;
use crate::planning::plan::releases::tags::ManifestVersion;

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
        Constraint::NeedsRelease { provider, ref lowest } => {
            let theirs = &drafts[provider.0];
            // No range is moved to a provider whose last release is in doubt.
            let is_beyond_its_tags = theirs.is_in_doubt()
                && lowest.as_ref().is_none_or(|lowest| lowest > theirs.previous());
            (is_left_out(theirs) && (has_no_release(theirs) || is_beyond_its_tags))
                .then(|| unreleased(theirs))
        }
        Constraint::AsksForPrerelease(id) => on_prerelease(draft, &drafts[id.0]),
        Constraint::FollowsFolder { provider, is_filled_in } => {
            let theirs = &drafts[provider.0];
            let stated =
                workspace[provider].stated.version.as_ref().and_then(|it| read_stated(&it.text));
            let is_ahead = stated.is_some_and(|stated| stated > *theirs.previous());
            if is_left_out(theirs) && (has_no_release(theirs) || is_filled_in && is_ahead) {
                return Some(unreleased(theirs));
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

/// That `provider` lacks the release which the package needs, and how to give it one.
fn unreleased(provider: &PackageDraft) -> String {
    let name = &provider.name;
    let stated = provider.stated.as_ref().map(ManifestVersion::version);
    let (lack, step) = match stated.filter(|_| !has_no_release(provider)) {
        Some(version) => (
            format!("{name} {version}, which is in its manifest and has no tag"),
            how_to_pin(name, version),
        ),
        None => (
            format!("{name}, which has never been released"),
            format!("make a commit such as `feat({name}): first release`"),
        ),
    };
    let step = if provider.is_held { "lift its hold with `Release-As: auto`".into() } else { step };
    format!(
        "the package needs {lack}, so nobody could install it. To release {name} too, {step}. If that version is published already, tag it"
    )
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

pub(super) fn how_to_pin(package: &PackageName, version: &Version) -> String {
    let header = format!("release({package}): {version}");
    format!("run `git commit --allow-empty -m {} -m 'Release-As: {version}'`", quote(&header))
}
