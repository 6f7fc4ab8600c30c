//! The edges that manifests have and the configuration lacks, and the other way round.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Computed, Position, Suggestion};
use crate::config::{Declared, Edge, End};
use crate::formats::manifest::Declaration;
use crate::formats::range::Reference;
use crate::model::workspace::{DependencyKind, Package, PackageId, Versioning, Workspace};
use crate::planning::selection::Selection;
use crate::services::reconcile::{Catalogue, Source};

/// For a consumer and a provider, where a manifest first declares each kind.
type Detected = BTreeMap<(PackageId, PackageId), BTreeMap<DependencyKind, String>>;

pub(super) fn compare(
    workspace: &Workspace,
    declared: &Declared,
    selection: &Selection,
    catalogue: &Catalogue,
    sources: &[Vec<Source>],
) -> Computed {
    let detected = detect(workspace, selection, catalogue, sources);
    let is_selected = |edge: &Edge| {
        edge.consumer.id.map_or(selection.is_everything(), |id| selection.contains(id))
    };
    let mut edges = Vec::new();
    for (list, it) in declared.lists.iter().enumerate() {
        let selected = it.edges.iter().enumerate().filter(|(_, edge)| is_selected(edge));
        edges.extend(selected.map(|(at, edge)| ((list, at), edge)));
    }
    let known: BTreeSet<_> =
        edges.iter().filter_map(|(_, edge)| edge.consumer.id.zip(edge.provider.id)).collect();

    // `discover` reads the edges among its packages at every run, so they need no declaring.
    let is_read = |(consumer, provider): (PackageId, PackageId)| {
        let has_it = workspace[consumer].distinct_providers().any(|id| id == provider);
        has_it || [consumer, provider].iter().all(|id| workspace[*id].stated.is_discovered)
    };
    let mut new: Vec<_> =
        detected.iter().filter(|(pair, _)| !known.contains(pair) && !is_read(**pair)).collect();
    new.sort_by_key(|((consumer, provider), _)| {
        (&workspace[*consumer].name, &workspace[*provider].name)
    });
    let additions = new.into_iter().filter_map(|(&(consumer, provider), kinds)| {
        let (kind, evidence) = strongest(kinds)?;
        let [consumer, provider] = [consumer, provider]
            .map(|id| End { name: workspace[id].name.to_string(), id: Some(id) });
        let line = format!("+ add     {} -> {} ({kind})  {evidence}", consumer.name, provider.name);
        let kind = Some(kind.to_string());
        let edge = Edge { consumer, provider, kind, ..Edge::default() };
        Some(Suggestion { change: Change::Add(edge), line })
    });
    let corrections = edges
        .iter()
        .filter_map(|(position, edge)| correct(workspace, *position, edge, &detected, sources));
    let suggestions = additions.chain(corrections).collect();
    Computed { suggestions, detected: detected.len(), declared: edges.len(), no_history: None }
}

fn detect(
    workspace: &Workspace,
    selection: &Selection,
    catalogue: &Catalogue,
    sources: &[Vec<Source>],
) -> Detected {
    let is_released = |id: PackageId| workspace[id].versioning != Versioning::None;
    let mut detected = Detected::new();
    for (consumer, _) in workspace.packages().filter(|(id, _)| selection.contains(*id)) {
        for Source { document, needs, .. } in &sources[consumer.0] {
            for need in needs.iter().filter(|need| document.is_edge(&need.declaration)) {
                let may_provide = |id: &PackageId| is_released(*id) || !is_released(consumer);
                let provider = catalogue.provider(consumer, need, false).filter(may_provide);
                let Some(provider) = provider else { continue };
                let is_older = sources[provider.0].iter().any(|theirs| theirs.is_ahead_of(need));
                if is_older || need.reference() == Reference::Alias {
                    continue;
                }
                let Declaration { kind, name, range, .. } = &need.declaration;
                let evidence = || format!("{} {kind} {name:?}: {range:?}", document.path());
                let kinds = detected.entry((consumer, provider)).or_default();
                kinds.entry(*kind).or_insert_with(evidence);
            }
        }
    }
    detected
}

fn strongest(kinds: &BTreeMap<DependencyKind, String>) -> Option<(DependencyKind, &String)> {
    DependencyKind::STRONGEST_FIRST.into_iter().find_map(|kind| Some((kind, kinds.get(&kind)?)))
}

/// Whether `sources` have every dependency of `package`.
fn is_read_whole(package: &Package, sources: &[Source]) -> bool {
    let is_partial = sources.iter().any(|source| source.document.manifest().is_partial);
    !sources.is_empty() && !is_partial && !package.stated.has_unread_manifest
}

/// What is wrong with a declared edge, if anything is.
fn correct(
    workspace: &Workspace,
    position: Position,
    edge: &Edge,
    detected: &Detected,
    sources: &[Vec<Source>],
) -> Option<Suggestion> {
    let (consumer, provider) = (&edge.consumer.name, &edge.provider.name);
    let old = edge.kind.as_deref().unwrap_or(DependencyKind::Runtime.as_str());
    let label = if position.0 == 0 { String::new() } else { format!("  [{}]", edge.label) };
    let reason = match (edge.consumer.id, edge.provider.id) {
        (_, None) if edge.is_external => return None,
        (None, _) => format!("package {consumer:?} no longer exists"),
        (_, None) => format!("package {provider:?} no longer exists"),
        (Some(from), Some(to)) => match detected.get(&(from, to)) {
            Some(kinds) if DependencyKind::parse(old).is_some_and(|it| kinds.contains_key(&it)) => {
                return None;
            }
            Some(kinds) => {
                let (new, evidence) = strongest(kinds)?;
                let line = format!(
                    "~ kind    {consumer} -> {provider} ({new})  {old} -> {new}: {evidence}{label}"
                );
                return Some(Suggestion { change: Change::Kind(position, new), line });
            }
            None if !is_read_whole(&workspace[from], &sources[from.0]) => return None,
            None => format!("no manifest of {consumer:?} declares {provider:?}"),
        },
    };
    let line = format!(
        "- remove  {consumer} -> {provider} ({old})  {reason} (keep: true silences this){label}"
    );
    (!edge.keep).then_some(Suggestion { change: Change::Remove(position), line })
}
