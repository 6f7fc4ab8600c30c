//! Ignore patterns, held against git's own reading of them.

use serde_json::json;

use crate::support::Monorepo;

/// Each is the one changed file of a package of its own.
const FILES: &str = "x|src/x|x.d/in|a.md|src/a.md|src/deep/a.md|ab.md|b.txt|[ab].md|docs/guide.md|\
    docs/deep/x.md|src/docs/a.rs|#hash|!bang|space |test/a.snap|test/deep/a.snap|é.md|A.MD";

/// The lines of the root's file, then those of each package's.
const CASES: [(&str, &str); 20] = [
    ("", "/x"),
    ("", "x"),
    ("", "x/\ndocs/"),
    ("", "docs"),
    ("", "/docs/"),
    ("", "?.md"),
    ("", "[ab].*\n[[:upper:]].MD"),
    ("", "[!a].*\n\\[ab].md"),
    ("", "**/a.md"),
    ("", "src/**/a.md\ndocs/**"),
    ("", "test/*.snap\nsrc/*/"),
    ("", "*.md\n!/a.md\n!docs/*"),
    ("", "docs/\n!docs/guide.md"),
    ("", "docs/*\n!docs/guide.md"),
    ("", "*\n!*/\n!*.md"),
    ("", "#hash\n\\!bang\nspace\\ \nx  "),
    ("", "\\#hash\n[ab\n{a,b}.*\nspace "),
    ("*.md\n/x", "!a.md"),
    ("packages/*/src/\n**/test/**/*.snap", "!src/x"),
    ("p1*\n/packages/p[2-4]", "!*"),
];

#[test]
fn a_pattern_means_what_it_means_to_git() {
    let names: Vec<_> = (0..FILES.split('|').count()).map(|at| format!("p{at}")).collect();
    let tagged = |repo: Monorepo, name: &String| repo.tag(&format!("{name}@1.0.0"));
    let repo = names.iter().fold(Monorepo::new().packages(&names), tagged).build();
    let path = |(name, file)| format!("packages/{name}/{file}");
    let paths: Vec<_> = names.iter().zip(FILES.split('|')).map(path).collect();
    for path in &paths {
        repo.write(path, "changed");
    }
    repo.commit("fix: touch one file of each");

    for (root, own) in CASES {
        for file in [".gitignore", ".dispatignore"] {
            repo.write(file, root);
            for name in &names {
                repo.write(&format!("packages/{name}/{file}"), own);
            }
        }
        let mut git = repo.git_command();
        git.args(["-c", "core.quotePath=false", "check-ignore", "--no-index", "--"]).args(&paths);
        let by_git = String::from_utf8(git.output().unwrap().stdout).unwrap();
        assert!(!by_git.is_empty(), "{root:?} {own:?}");

        let status = repo.command(["status"]).json().run();
        let unchanged = status.succeeds().events_with("message", "unchanged");
        let is_unchanged = |name| unchanged.iter().any(|event| event["package"] == json!(name));
        let ignored = names.iter().zip(&paths).filter(|(name, _)| is_unchanged(*name));
        let by_dispat: Vec<_> = ignored.map(|(_, path)| path.as_str()).collect();
        assert_eq!(by_dispat, by_git.lines().collect::<Vec<_>>(), "{root:?} {own:?}");
    }
}
