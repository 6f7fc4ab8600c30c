//! Whether GitHub takes a push to a branch. Its rulesets and its branch protection both have to.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::base::BranchName;
use crate::services::forge::api::PushAnswer;
use crate::services::forge::client::{Cause, Client, Failed};
use crate::services::forge::target::escape;

/// The rules that a commit which has only just been made cannot satisfy.
const BLOCKING_RULES: [&str; 5] =
    ["pull_request", "update", "merge_queue", "required_status_checks", "required_deployments"];

pub(super) async fn takes_push(
    client: Client<'_>,
    branch: &BranchName,
) -> Result<PushAnswer, Failed> {
    let branch = escape(branch.as_str()).to_string();
    let by_rulesets = ask_rulesets(client, &branch).await?;
    if matches!(by_rulesets, PushAnswer::No(_)) {
        return Ok(by_rulesets);
    }
    Ok(match ask_protection(client, &branch).await? {
        PushAnswer::Yes => by_rulesets,
        other => other,
    })
}

async fn ask_rulesets(client: Client<'_>, branch: &str) -> Result<PushAnswer, Failed> {
    let rules = match client.list(&format!("/rules/branches/{branch}")).await {
        // The server or the plan has no rulesets.
        Err(Failed { cause: Cause::Status(403 | 404), .. }) => Vec::new(),
        rules => rules?,
    };
    let blocking: BTreeMap<_, _> = (rules.iter().rev())
        .filter_map(|rule| Some((rule["ruleset_id"].as_u64()?, rule["type"].as_str()?)))
        .filter(|(_, rule)| BLOCKING_RULES.contains(rule))
        .collect();
    let mut answer = PushAnswer::Yes;
    for (id, rule) in blocking {
        let ruleset = client.find(&format!("/rulesets/{id}")).await?.unwrap_or_default();
        let found = format!("ruleset {id} has the rule {rule}");
        match ruleset["current_user_can_bypass"].as_str() {
            Some("never" | "pull_requests_only") => return Ok(PushAnswer::No(found)),
            Some(_) => {}
            None => {
                answer = PushAnswer::Unknown(format!("{found}, and does not say who is exempt"))
            }
        }
    }
    Ok(answer)
}

async fn ask_protection(client: Client<'_>, branch: &str) -> Result<PushAnswer, Failed> {
    let summary = client.find(&format!("/branches/{branch}")).await?.unwrap_or_default();
    // A ruleset alone makes a branch `protected` as well.
    if summary["protected"] != true || summary["protection"]["enabled"] == false {
        return Ok(PushAnswer::Yes);
    }
    let is_admin = client.get("").await?["permissions"]["admin"] == true;
    let checks = &summary["protection"]["required_status_checks"];
    let level = &checks["enforcement_level"];
    if has_items(&checks["contexts"]) && (level == "everyone" || level == "non_admins" && !is_admin)
    {
        return Ok(PushAnswer::No("its protection requires status checks".into()));
    }
    let rules = match client.get(&format!("/branches/{branch}/protection")).await {
        Err(Failed { cause: Cause::Status(403 | 404), .. }) => {
            let why = "it is protected, and only an administrator may read how";
            return Ok(PushAnswer::Unknown(why.into()));
        }
        rules => rules?,
    };
    if is_admin && rules["enforce_admins"]["enabled"] != true {
        return Ok(PushAnswer::Yes);
    }
    let reviews = &rules["required_pull_request_reviews"];
    let names_some =
        |list: &Value| ["users", "teams", "apps"].iter().any(|it| has_items(&list[it]));
    Ok(if rules["lock_branch"]["enabled"] == true {
        PushAnswer::No("it is locked".into())
    } else if reviews.is_object() && !names_some(&reviews["bypass_pull_request_allowances"]) {
        PushAnswer::No("its protection requires a pull request".into())
    } else if reviews.is_object() || rules["restrictions"].is_object() && !is_admin {
        PushAnswer::Unknown("its protection lets only some push".into())
    } else {
        PushAnswer::Yes
    })
}

fn has_items(list: &Value) -> bool {
    list.as_array().is_some_and(|items| !items.is_empty())
}
