//! Secrets reach no log and no record.

use serde_json::json;

use super::single;
use crate::support::Monorepo;
use crate::support::web::{OK, WebServer};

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
    let repo =
        (single().runs_on_the_remote().commit("fix(ui): stop printing from-the-process").pushing())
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
        .runs_on_the_remote()
        .config(json!({ "commit": { "remote": url }, "lock": { "timeout": "1s" } }))
        .build();
    repo.dispat(["release", "--log-level", "trace"])
        .exits(1)
        .says("unreachable")
        .never_says("hunter2");
    repo.dispat(["lock", "status", "--json"]).exits(1).never_says("hunter2");
}

#[test]
fn a_password_that_is_also_a_name_leaves_names_whole_and_is_masked_in_output() {
    // One is an ordinary word. The other is public only because a package has it in its name.
    for password in ["postgres", "shop-db2"] {
        let (name, server) = (format!("{password}-client"), WebServer::start(|_| OK));
        let tag = format!("{name}@0.1.0");
        let repo = (Monorepo::new().package(&name).commit(&format!("feat(*): speak {password}")))
            .stage("build", "echo password is $DB_PASSWORD")
            .config(json!({
                "webhooks": [{ "url": server.url(), "events": "package.published" }],
                "changelog": { "footer": "$DISPAT_PACKAGE with $DB_PASSWORD and $DSN" },
            }))
            .build();
        let dispat = |args: &[&str]| {
            let command = repo.command(args).env("DB_PASSWORD", password);
            command.env("OTHER_PASSWORD", "swordfish").env("DSN", "password=swordfish")
        };
        let footer = format!("{name} with *** and ***");
        dispat(&["status", "--json"]).run().says(&tag).never_says("***");
        dispat(&["preview"]).run().says(&tag).says(&footer);

        let file = |name| repo.shared(name).display().to_string();
        let run = dispat(&["release", "--trace", &file("trace")])
            .env("GITHUB_ACTIONS", "true")
            .env("GITHUB_OUTPUT", file("outputs"))
            .env("GITHUB_STEP_SUMMARY", file("summary"))
            .json()
            .run();
        assert_eq!(run.succeeds().event("password is ***")["package"], name);
        assert_eq!(run.event("published")["tag"], tag);
        assert_eq!(server.lines(&["package", "tag"]), [format!("{name} {tag}")]);
        for written in ["trace", "outputs", "summary"] {
            let text = std::fs::read_to_string(file(written)).unwrap();
            assert!(text.contains(&name) && !text.contains("***"), "{text}");
        }
        dispat(&["lock", "status", &name, "--json"]).run().succeeds().says(&name);
        let changelog = repo.read(&format!("packages/{name}/CHANGELOG.md"));
        for whole in [&tag, &footer, &format!("speak {password}")] {
            assert!(changelog.contains(whole), "{changelog}");
        }
    }
}
