//! Secrets reach no log and no record.

use serde_json::json;

use super::single;

#[test]
fn a_secret_is_masked_wherever_it_came_from() {
    let secrets = [
        "from-the-process",
        "from-an-env-file",
        "from-the-config",
        "from-an-export",
        "from-token-env",
    ];
    let show = "echo $NPM_TOKEN $DB_PASSWORD $API_SECRET $FORGE_KEY $DISPAT_OUTPUT_SESSION_TOKEN";
    let repo = (single().commit("fix(ui): stop printing from-the-process").pushing())
        .config(json!({
            "env": { "API_SECRET": "from-the-${WORD}" },
            "github": { "tokenEnv": "FORGE_KEY", "enabled": false },
            "changelog": { "footer": "built with $NPM_TOKEN" },
        }))
        .stage("login", r#"echo SESSION_TOKEN=from-an-$(echo export) >"$DISPAT_OUTPUT""#)
        .stage("publish", &format!(r#"{show}; {show} >&2; {show} >"$SANDBOX/journal""#))
        .build();
    repo.write(".env", "DB_PASSWORD=from-an-env-file\nWORD=config\n");
    let run = (repo.command(["release", "--log-level", "trace"]))
        .env("NPM_TOKEN", "from-the-process")
        .env("FORGE_KEY", "from-token-env")
        .run();
    run.succeeds().says("*** *** *** *** ***");
    let changelog = repo.read("packages/ui/CHANGELOG.md");
    for secret in secrets {
        assert!(repo.journal()[0].contains(secret) && !changelog.contains(secret), "{secret}");
        run.never_says(secret);
    }
}

#[test]
fn the_password_in_a_remotes_url_is_never_shown() {
    // A port that was free a moment ago, so that the connection is refused.
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let url = format!("http://bot:hunter2@127.0.0.1:{port}/shop.git");
    let repo = single()
        .config(json!({ "commit": { "remote": url }, "lock": { "timeout": "1s" } }))
        .build();
    repo.dispat(["release", "--log-level", "trace"])
        .exits(1)
        .says("unreachable")
        .never_says("hunter2");
    repo.dispat(["lock", "status", "--json"]).exits(1).never_says("hunter2");
}
