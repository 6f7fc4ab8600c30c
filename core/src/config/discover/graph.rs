//! Joining the dependencies of every level into one graph. Cycles are for the planner to find.

use std::collections::BTreeSet;

use super::names::{Names, spellings};
use super::scan::{Owner, Scan};
use crate::config::error::Result;
use crate::config::keys::dependencies::Declaration;
use crate::config::shape::parse_word;
use crate::config::spanned::Spanned;
use crate::model::workspace::{Dependency, DependencyKind, Package, PackageId, Versioning};

/// Fills in the providers of `packages`, and says which external edges it has left out.
pub(super) fn connect(scan: &Scan<'_>, packages: &mut [Package]) -> Result<Vec<String>> {
    let (mut seen, mut absent) = (BTreeSet::new(), Vec::new());
    for (owner, layer) in scan.layers() {
        for declaration in &layer.dependencies {
            let Declaration { label, provider, is_external, .. } = declaration;
            if *is_external && scan.names.matching(&provider.value).is_empty() {
                let name = &provider.value;
                absent
                    .push(format!("{label}: {name:?} is not in the workspace, so the edge is off"));
                continue;
            }
            let (consumer, dependency) =
                edge(scan, packages, owner, declaration).map_err(|error| error.of(label))?;
            if seen.insert((consumer, dependency.provider, dependency.kind)) {
                packages[consumer.0].providers.push(dependency);
            }
        }
    }
    Ok(absent)
}

pub(super) fn edge(
    scan: &Scan<'_>,
    packages: &[Package],
    owner: Owner,
    declaration: &Declaration,
) -> Result<(PackageId, Dependency)> {
    let fail = |message: String| declaration.provider.error(message);
    let consumer = match (&declaration.consumer, owner) {
        (Some(name), _) => find(&scan.names, name, "consumer")?,
        (None, Owner::Package(id)) => id,
        (None, _) => unreachable!("only a package lists providers without a consumer"),
    };
    let provider = find(&scan.names, &declaration.provider, "provider").map_err(|error| {
        let Some((repository, _)) = scan.composition.excluded.first() else { return error };
        let advice =
            format!("if it is in {repository}, which is excluded, mark the edge `external: true`");
        fail(format!("{}; {advice}", error.message()))
    })?;
    let kind = match &declaration.kind {
        Some(word) => parse_word("dependency kind", word).map_err(fail)?,
        None => DependencyKind::default(),
    };
    let (from, to) = (&packages[consumer.0], &packages[provider.0]);
    if consumer == provider {
        return Err(fail(format!("package {:?} cannot depend on itself", from.name)));
    }
    if let Owner::Space(space) = owner
        && ![from.space, to.space].contains(&space)
    {
        return Err(fail(format!(
            "neither consumer {:?} nor provider {:?} is a package of space {:?}; an edge a space does not touch belongs in the root dependencies object",
            from.name, to.name, scan.spaces[space.0].name
        )));
    }
    if to.versioning == Versioning::None && from.versioning != Versioning::None {
        return Err(fail(format!(
            "package {:?} cannot depend on {:?}: a space with versioning \"none\" is never released",
            from.name, to.name
        )));
    }
    Ok((consumer, Dependency { provider, kind }))
}

pub(super) fn find(names: &Names, name: &Spanned, role: &str) -> Result<PackageId> {
    let text = name.value.as_str();
    let problem = match names.matching(text) {
        [(id, _)] => return Ok(*id),
        [] if text.contains(',') => {
            format!("unknown {role} package {text:?}; write several as a list")
        }
        [] => format!("unknown {role} package {text:?}{}", names.did_you_mean(text)),
        several => format!("{role} {text:?} matches packages {} ambiguously", spellings(several)),
    };
    Err(name.error(problem))
}
