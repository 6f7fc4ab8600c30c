//! The words of a proposal: its title, its commits' messages and the text of its request.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::TagName;
use crate::model::proposal::{SIGNATURE, TITLE};
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::Plan;
use crate::services::review::Proposals;

/// The forges take titles of 255 characters, and a squash adds to them.
const MAX_TITLE_CHARS: usize = 120;

/// The tags that `plan` leads to, each once.
pub(super) fn tags(workspace: &Workspace, plan: &Plan) -> Vec<TagName> {
    let mut seen = BTreeSet::new();
    let tags = plan.releasing().map(|it| workspace[it.id].tags.render(&it.next));
    tags.filter(|tag| seen.insert(tag.clone())).collect()
}

pub(super) fn title(workspace: &Workspace, plan: &Plan) -> String {
    let title = format!("{TITLE}{}", tags(workspace, plan).join(", "));
    match plan.releasing().count() {
        0 => format!("{TITLE}take back what was not released"),
        count if count > 1 && title.chars().count() > MAX_TITLE_CHARS => {
            format!("{TITLE}{count} packages")
        }
        _ => title,
    }
}

pub(super) fn commit_message(title: &str) -> String {
    format!("{title}\n\n{SIGNATURE}")
}

/// The text of the request, with the changelog `entries` last, since a forge's limit may cut those.
pub(super) fn body(
    workspace: &Workspace,
    (plan, taken_back): (&Plan, &Proposals),
    entries: &BTreeMap<PackageId, String>,
) -> String {
    let mut rows = vec!["| Package | From | To |\n|---|---|---|".to_owned()];
    for planned in plan.releasing() {
        let from = planned.baseline.as_ref().map(ToString::to_string).unwrap_or_default();
        rows.push(format!("| `{}` | {from} | {} |", workspace[planned.id].name, planned.next));
    }
    for (id, record) in taken_back {
        let (name, version) = (&workspace[*id].name, &record.version);
        rows.push(format!("| `{name}` | | {version} was not released, and is taken back |"));
    }
    let mut blocks = vec![
        SIGNATURE.to_owned(),
        "Merging this releases the versions below. To change the notes, edit the changelogs on this \
         branch. Edits of this description are not kept, since it is written anew each time."
            .to_owned(),
        rows.join("\n"),
    ];
    // The members of a group may share an entry.
    let mut seen = BTreeSet::new();
    let entries = plan.releasing().filter_map(|planned| entries.get(&planned.id));
    blocks.extend(
        entries.filter(|it| seen.insert(*it)).map(|it| it.trim_end().replace("\r\n", "\n")),
    );
    blocks.join("\n\n")
}
