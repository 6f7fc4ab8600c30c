//! The README's picture, drawn from what a release of the sample writes to a terminal.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use regex::Regex;

use super::REFRESH;
use crate::examples::example;
use crate::support::{Monorepo, on_terminal};

const COLUMNS: usize = 84;
const COLUMN_WIDTH: usize = 9;
const LINE_HEIGHT: usize = 20;
const MARGIN: usize = 16;

#[test]
fn the_picture_is_a_release() {
    let sample = fs::read_to_string(example("sample/dispat.yaml")).unwrap();
    let mut repo = Monorepo::new().config(serde_json::json!({ "spaces": { "libs": null } }));
    // Each task waits for the one before, so that the lines keep their order.
    repo = repo.config(serde_yaml::from_str(&(sample + "isBuildWaitingPublish: true\n")).unwrap());
    for (package, version) in [("schema", "1.4.2"), ("client", "2.0.0"), ("site", "0.3.0")] {
        repo = repo
            .file(&format!("packages/{package}/notes.txt"), "")
            .tag(&format!("{package}@{version}"));
    }
    let repo = repo.file(".gitignore", "dist\n").commit("feat(schema)^: describe a refund").build();
    // `CI` keeps the colours, and leaves out the view of the running tasks.
    let release =
        repo.command(["release"]).env("CI", "true").env("REGISTRY", repo.sandbox().home());
    let screen = on_terminal(release.env("COLUMNS", COLUMNS.to_string()), "", || {});
    assert_eq!(repo.origin().tags().len(), 5, "{screen}");

    let drawn = drawing(&format!("\x1b[2m$ \x1b[0m\x1b[1mdispat release\x1b[0m\n{screen}"));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/release.svg");
    let duration = Regex::new(r" +[0-9][0-9.m]*s\b").unwrap();
    let stored = fs::read_to_string(&path).unwrap_or_default();
    let is_fresh = duration.replace_all(&stored, "") == duration.replace_all(&drawn, "");
    if !is_fresh && env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, drawn).unwrap();
    } else {
        assert!(is_fresh, "docs/release.svg is stale; refresh it with `{REFRESH}`\n{screen}");
    }
}

fn drawing(screen: &str) -> String {
    let width = COLUMNS * COLUMN_WIDTH + 2 * MARGIN;
    let height = screen.lines().count() * LINE_HEIGHT + 2 * MARGIN;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<rect width="100%" height="100%" rx="8" fill="#1b1e24"/>
<g font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#d8dce3">
"##
    );
    let styled = Regex::new("\x1b\\[([0-9]+)m([^\x1b]*)\x1b\\[0m").unwrap();
    for (row, line) in screen.lines().enumerate() {
        let line = line.replace('&', "&amp;").replace('<', "&lt;");
        let line = styled.replace_all(&line, |found: &regex::Captures<'_>| {
            let look = match &found[1] {
                "1" => r#"font-weight="bold""#,
                "2" => r##"fill="#7d8590""##,
                "36" => r##"fill="#56c2d6""##,
                other => panic!("the picture has no colour for the style {other}"),
            };
            format!("<tspan {look}>{}</tspan>", &found[2])
        });
        let y = MARGIN + row * LINE_HEIGHT + 15;
        writeln!(svg, r#"<text x="{MARGIN}" y="{y}" xml:space="preserve">{line}</text>"#).unwrap();
    }
    svg + "</g>\n</svg>\n"
}
