//! The name of a plan: one hash of all that decides what is built and published.
//!
//! It leaves out what decides only where and how fast, and whatever differs between two checkouts of
//! one commit. So `dispat status` prints the digest that a release elsewhere will carry.

use serde_json::{Value, json};

use crate::base::{Digest, ObjectId};
use crate::model::workspace::Workspace;
use crate::planning::plan::{Plan, Planned};
use crate::planning::selection::Selection;
use crate::planning::verdict::PlanRequirements;

/// It changes with the layout below, which nothing reads back.
const SCHEMA: &str = "dispat-plan/2";

/// The digest of `plan`, which was made from the commits `heads` and narrowed by `selection`.
pub fn plan_digest(
    workspace: &Workspace,
    heads: impl IntoIterator<Item = Option<ObjectId>>,
    plan: &Plan,
    selection: &Selection,
    requirements: PlanRequirements,
) -> Digest {
    let repositories: Vec<_> = (workspace.repositories.iter().zip(heads))
        .map(|(repository, head)| {
            let own = repository.own_file.as_ref().map(|own| (&own.parser, &own.run.hooks));
            json!([repository.name, head, own])
        })
        .collect();
    let diagnostics: Vec<_> = (plan.diagnostics.iter())
        .map(|found| json!([found.code.as_str(), found.package, found.commit]))
        .collect();
    let packages: Vec<_> =
        plan.packages.iter().map(|planned| package(workspace, planned)).collect();
    let settings = (&workspace.parser, &workspace.run.hooks, requirements);
    let document =
        json!([SCHEMA, repositories, settings, selection.to_string(), diagnostics, packages]);
    Digest::of(document.to_string())
}

fn package(workspace: &Workspace, planned: &Planned) -> Value {
    let package = &workspace[planned.id];
    let edges: Vec<_> = (package.providers.iter())
        .map(|edge| json!([workspace[edge.provider].name, edge.kind]))
        .collect();
    json!([
        [package.name, workspace[package.repository].name, workspace[package.space].name],
        [package.dir, package.scope_dir, edges],
        [package.versioning, package.tags, package.aliases, package.auto_version],
        [package.flow, package.scripts, package.env, package.preset],
        [package.placement.outputs, package.placement.platforms],
        planned,
    ])
}
