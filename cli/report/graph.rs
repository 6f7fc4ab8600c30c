//! The plan as a picture: the packages that have changed, and their direct providers.

use std::collections::BTreeSet;
use std::fmt::Write;

use dispat_core::model::workspace::{PackageId, Workspace};
use dispat_core::planning::plan::{Plan, Planned, State};

use super::plan::version_move;
use super::table::plain;
use crate::arguments::GraphLanguage;

/// Arrows lead from a provider to its consumer. What is not released is dashed.
pub(crate) fn draw(workspace: &Workspace, plan: &Plan, language: GraphLanguage) -> String {
    let changed = plan.packages.iter().filter(|planned| planned.state != State::Unchanged);
    let edges_of =
        |it: &Planned| workspace[it.id].distinct_providers().zip(std::iter::repeat(it.id));
    let edges: Vec<_> = changed.flat_map(edges_of).collect();
    let providers: BTreeSet<_> = edges.iter().map(|(provider, _)| *provider).collect();
    let is_shown = |it: &&Planned| it.state != State::Unchanged || providers.contains(&it.id);
    let (opening, arrow, closing) = match language {
        GraphLanguage::Mermaid => {
            ("flowchart LR\n  classDef resting stroke-dasharray: 4 4\n", "-->", "")
        }
        GraphLanguage::Dot => ("digraph plan {\n  rankdir=LR\n  node [shape=box]\n", "->", "}\n"),
    };
    let mut text = opening.to_owned();
    for planned in plan.packages.iter().filter(is_shown) {
        let lines = [plain(workspace[planned.id].name.as_str()), caption(planned)];
        let _ =
            writeln!(text, "  p{}{}", planned.id.0, node(&lines, planned.is_releasing(), language));
    }
    for (PackageId(provider), PackageId(consumer)) in edges {
        let _ = writeln!(text, "  p{provider} {arrow} p{consumer}");
    }
    text + closing
}

fn caption(planned: &Planned) -> String {
    match planned.state {
        State::Releasing => version_move(planned),
        State::Unchanged => planned.previous().to_string(),
        State::ScriptOnly => "never released".into(),
        State::Held => format!("{} held", planned.next),
        State::Refused { .. } => format!("{} refused", planned.next),
        State::Withheld { .. } => format!("{} withheld", planned.next),
        State::Deselected | State::Unreviewed => format!("{} not selected", planned.next),
    }
}

fn node(lines: &[String; 2], is_releasing: bool, language: GraphLanguage) -> String {
    match language {
        GraphLanguage::Mermaid => {
            let entity = |c: char| {
                if c.is_alphanumeric() || " .-_@/".contains(c) {
                    c.into()
                } else {
                    format!("#{};", u32::from(c))
                }
            };
            let label = lines.each_ref().map(|line| line.chars().map(entity).collect::<String>());
            format!("[\"{}\"]{}", label.join("<br>"), if is_releasing { "" } else { ":::resting" })
        }
        GraphLanguage::Dot => {
            let label =
                lines.each_ref().map(|line| line.replace('\\', "\\\\").replace('"', "\\\""));
            let style = if is_releasing { "" } else { " style=dashed" };
            format!(" [label=\"{}\"{style}]", label.join("\\n"))
        }
    }
}
