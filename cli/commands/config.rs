//! `dispat config <package>`: what holds for one package once every level and its preset have had their say.

use std::collections::BTreeMap;

use dispat_core::model::workspace::{FlowKey, Package, RangePolicy, ScanDepth, Workspace};
use serde_json::{Value, json};

use crate::arguments::SelectionArgs;
use crate::failure::{Exit, Result};
use crate::session::Session;

pub(super) fn run(session: &Session, name: &str) -> Result<Exit> {
    let workspace = &session.workspace;
    let selection = session
        .select(&SelectionArgs { packages: vec![name.into()], ..SelectionArgs::default() })?;
    let selected = workspace.packages().filter(|(id, _)| selection.contains(*id));
    let all: BTreeMap<_, _> =
        selected.map(|(_, it)| (it.name.as_str(), settings(workspace, it))).collect();
    super::answer(true, &all, String::new)
}

fn settings(workspace: &Workspace, package: &Package) -> Value {
    let flow =
        FlowKey::ALL.iter().map(|key| (key.key().to_owned(), json!(package.flow.commands(*key))));
    let providers: Vec<_> = package.distinct_providers().map(|id| &workspace[id].name).collect();
    let auto_version = package.auto_version.as_ref().map(|policy| {
        json!({
            "manifests": match policy.manifests {
                Some(ScanDepth::Root) => "root",
                Some(ScanDepth::All) => "all",
                None => "none",
            },
            "writeVersion": policy.writes_version,
            "range": match &policy.range {
                RangePolicy::Keep => "keep",
                RangePolicy::Caret => "caret",
                RangePolicy::Tilde => "tilde",
                RangePolicy::Exact => "exact",
                RangePolicy::Template(text) => text,
            },
            "kinds": policy.kinds.iter().map(|kind| kind.as_str()).collect::<Vec<_>>(),
            "only": policy.only,
            "match": policy.matching,
            "replace": policy.rules,
            "syncLock": policy.sync_lock,
        })
    });
    json!({
        "path": package.dir,
        "space": workspace[package.space].name,
        "preset": package.preset.as_ref().map(|preset| preset.tool),
        "dependencies": providers,
        "versionGroup": package.versioning.group(),
        "autoVersion": auto_version,
        "setup": package.preset.iter().flat_map(|preset| preset.setup.concat()).collect::<Vec<_>>(),
        "flow": Value::Object(flow.filter(|(_, commands)| *commands != json!([])).collect()),
        "buildOutputs": package.placement.outputs,
        "env": package.env,
    })
}
