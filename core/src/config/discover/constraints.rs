//! What the manifests of each package ask of its releases. The planner holds each version against that.

use super::edges::Sibling;
use super::manifests::Manifests;
use super::scan::Scan;
use crate::base::{RepoPath, Version};
use crate::config::members::{Tool, is_unflattened, module_major};
use crate::formats::range::{Reference, Syntax};
use crate::model::workspace::{
    Constraint, DependencyKind, FlowKey, Package, RangePolicy, Workspace,
};

/// A script that has one of these in its text is taken to supply the version.
const VERSION_VARIABLES: [&str; 3] = ["DISPAT_NEW_VERSION", "DISPAT_VERSION", "DISPAT_TAG"];

pub(super) fn note(
    scan: &Scan<'_>,
    workspace: &mut Workspace,
    manifests: &[Manifests],
    siblings: &[Sibling<'_>],
) {
    for (package, manifests) in workspace.packages.iter_mut().zip(manifests) {
        package.stated.constraints = of_package(scan, package, manifests);
    }
    for sibling in siblings {
        let needed = needs_release(workspace, sibling).then(|| Constraint::NeedsRelease {
            provider: sibling.provider,
            lowest: lowest(sibling),
        });
        let found = [of_sibling(workspace, manifests, sibling), needed];
        workspace.packages[sibling.consumer.0]
            .stated
            .constraints
            .extend(found.into_iter().flatten());
    }
}

fn of_package(scan: &Scan<'_>, package: &Package, manifests: &Manifests) -> Vec<Constraint> {
    let mut found =
        Vec::from_iter(unwritable(package, manifests).map(Constraint::UnwritableVersion));
    let is_python = manifests.main().is_some_and(|main| main.ecosystem == "python");
    if is_python && (package.preset.is_some() || writes_version(package)) {
        found.push(Constraint::PythonVersion);
    }
    match &manifests.own {
        Some((Tool::Go, member)) if !member.is_private => {
            let path = member.name.clone().unwrap_or_default();
            found.push(Constraint::GoModule { major: module_major(&path), path });
        }
        Some((Tool::Maven, member))
            if package.preset.is_some()
                && publishes(package)
                && is_unflattened(&scan.reader, &package.dir) =>
        {
            found.push(Constraint::UnflattenedPom(member.file.clone()));
        }
        _ => {}
    }
    found
}

/// The file that decides the version of `package`, if nothing would write the planned one there.
fn unwritable(package: &Package, manifests: &Manifests) -> Option<RepoPath> {
    let policy = package.auto_version.as_deref().filter(|_| writes_version(package))?;
    let by_rule = policy.rules.iter().any(|rule| rule.write.contains("{version}"));
    let own_scripts =
        [FlowKey::BeforeVersion, FlowKey::PostVersion, FlowKey::BeforeBuild, FlowKey::Build];
    let mut commands =
        own_scripts.into_iter().chain([FlowKey::Publish]).flat_map(|it| package.flow.commands(it));
    // A preset has the variable in its scripts only to look the version up. Maven's also supplies it.
    let of_preset = |command: &String| {
        let mut scripts = manifests.preset.iter().flat_map(|preset| &preset.scripts);
        scripts.any(|(_, own)| own == command) && !command.contains("-Drevision=")
    };
    let by_script = !package.flow.commands(FlowKey::Version).is_empty()
        || commands
            .any(|it| !of_preset(it) && VERSION_VARIABLES.iter().any(|name| it.contains(name)));
    if by_rule || by_script {
        return None;
    }
    let has_version = manifests.all.iter().any(|member| member.version.is_some());
    let computed = manifests.all.iter().find(|member| member.is_unwritable);
    let unread =
        manifests.unread.as_ref().filter(|_| !has_version && !has_version_by_tags(manifests));
    computed.map(|member| &member.file).or(unread).cloned()
}

fn has_version_by_tags(manifests: &Manifests) -> bool {
    manifests.all.iter().any(|member| member.is_versioned_by_tags)
}

fn of_sibling(
    workspace: &Workspace,
    manifests: &[Manifests],
    sibling: &Sibling<'_>,
) -> Option<Constraint> {
    let Sibling { consumer, provider, member, need, .. } = *sibling;
    let package = &workspace[consumer];
    let policy = package.auto_version.as_deref()?;
    if need.syntax == Syntax::Go {
        let is_fixed =
            policy.is_written_last && !workspace[package.repository].commit.tags_its_files();
        let required = Version::parse(need.range.strip_prefix('v')?).ok()?;
        return is_fixed.then_some(Constraint::FixedRequirement(provider, required));
    }
    let reaches_users = need.kind != DependencyKind::Dev && !need.is_bundled;
    if !reaches_users || member.is_private || !publishes(package) {
        return None;
    }
    let theirs = manifests[provider.0].all.iter().find(|it| it.ecosystem == member.ecosystem);
    let is_private = theirs.is_some_and(|it| it.is_private) && !publishes(&workspace[provider]);
    if is_private && need.kind == DependencyKind::Runtime && need.syntax != Syntax::Maven {
        return Some(Constraint::PrivateProvider(provider));
    }
    match need.syntax.read(&need.range) {
        _ if policy.range != RangePolicy::Keep => None,
        Reference::FilledIn if need.is_link() => {
            Some(Constraint::FollowsFolder { provider, is_filled_in: true })
        }
        Reference::Versions(_)
            if need.is_link() && matches!(need.syntax, Syntax::Npm | Syntax::Cargo) =>
        {
            Some(Constraint::FollowsFolder { provider, is_filled_in: false })
        }
        Reference::Versions(range) if range.names_prerelease() => {
            Some(Constraint::AsksForPrerelease(provider))
        }
        _ => None,
    }
}

/// Whether installing the consumer fails until dispat has released the provider.
fn needs_release(workspace: &Workspace, sibling: &Sibling<'_>) -> bool {
    let Sibling { consumer, provider, member, need, .. } = *sibling;
    let (consumer, provider) = (&workspace[consumer], &workspace[provider]);
    let is_installed = match need.kind {
        DependencyKind::Runtime | DependencyKind::Peer => true,
        // npm does without one that it cannot get. An extra of Python cannot.
        DependencyKind::Optional => need.syntax != Syntax::Npm,
        DependencyKind::Dev => false,
    };
    if consumer.auto_version.is_none() || member.is_private || !is_installed || need.is_bundled {
        return false;
    }
    match need.syntax {
        Syntax::Go => !names_a_commit(&need.range),
        _ => publishes(consumer) && publishes(provider),
    }
}

fn lowest(Sibling { need, .. }: &Sibling<'_>) -> Option<Version> {
    match need.syntax.read(need.catalog_range.as_ref().unwrap_or(&need.range)) {
        Reference::Versions(range) => Some(range.lower_bound()),
        Reference::Folder => None,
        _ => Some(Version::new(0, 0, 0)),
    }
}

/// Whether a Go requirement is a pseudo-version, which needs no tag. Beside a `replace`, its hash is zeros.
fn names_a_commit(version: &str) -> bool {
    let hash = version.rsplit('-').next().unwrap_or_default();
    hash.len() == 12 && u64::from_str_radix(hash, 16).is_ok_and(|hash| hash != 0)
}

fn writes_version(package: &Package) -> bool {
    package.auto_version.as_ref().is_some_and(|it| it.writes_version && it.manifests.is_some())
}

fn publishes(package: &Package) -> bool {
    !package.flow.commands(FlowKey::Publish).is_empty()
}
