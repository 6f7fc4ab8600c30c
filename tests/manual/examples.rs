//! The links, the command lines and the configurations in the pages of the manual.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::Sandbox;

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = ["docs", "docs/guides", "docs/reference"];
    let docs = folders.into_iter().flat_map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let docs = docs.map(|entry| entry.unwrap().path());
    let pages = docs
        .filter(|page| page.is_file())
        .chain(["README.md", "CHANGELOG.md"].map(|it| root.join(it)));
    pages.map(|page| (page.clone(), fs::read_to_string(page).unwrap()))
}

/// Each block of `language`, with its page.
fn blocks(language: &str) -> Vec<(PathBuf, String)> {
    let block = Regex::new(&format!("(?s)```{language}\n(.*?)```")).unwrap();
    let of_page = |(page, text): (PathBuf, String)| {
        block
            .captures_iter(&text)
            .map(|found| (page.clone(), found[1].to_owned()))
            .collect::<Vec<_>>()
    };
    pages().flat_map(of_page).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let (link, mut broken) = (Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap(), Vec::new());
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has = |name: regex::Match<'_>| {
                let text = fs::read_to_string(&target).unwrap_or_default();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == name.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// Each stops at a file of variables that is missing, which is read right after the command line.
#[test]
fn every_command_line_is_understood() {
    let (sandbox, mut count) = (Sandbox::new(), 0);
    for (page, block) in blocks("sh") {
        for line in
            block.replace("\\\n", "").lines().filter_map(|line| line.strip_prefix("dispat "))
        {
            let line = line
                .split(['|', '>'])
                .next()
                .filter(|it| it.matches(['\'', '"']).count() % 2 == 0)
                .unwrap_or(line);
            let mut shell = sandbox.command("sh");
            let ran = shell.args([
                "-c",
                &format!("$0 --env-file absent {line}"),
                env!("CARGO_BIN_EXE_dispat"),
            ]);
            let said = String::from_utf8(ran.output().unwrap().stderr).unwrap();
            assert!(
                said.contains("cannot read an environment file"),
                "{}: {line}\n{said}",
                page.display()
            );
            count += 1;
        }
    }
    assert!(count > 30, "only {count} lines were found");
}

/// Most are fragments, whose folders and scripts are elsewhere. So they are held to the keys alone.
#[test]
fn every_configuration_has_only_keys_and_values_that_exist() {
    let (sandbox, blocks) = (Sandbox::new(), blocks("yaml"));
    assert!(blocks.len() > 15);
    for (page, block) in blocks.iter().filter(|(_, block)| !block.contains("$ref")) {
        fs::write(sandbox.path().join("dispat.yaml"), block).unwrap();
        let run = sandbox.dispat(["status"]).run();
        let lacks = [
            "at least one space or package",
            "does not exist",
            "lists no package",
            "is not checked out",
            "no link leads",
            "lies in no submodule",
            "repositoryOverrides:",
            "unknown script",
            "is no repository",
            "unknown consumer",
            "matches no package folder",
        ];
        let said = format!("{run}");
        assert!(lacks.iter().any(|lack| said.contains(lack)), "{}:\n{block}{run}", page.display());
    }
}
