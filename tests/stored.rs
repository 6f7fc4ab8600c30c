//! State that an earlier dispat has written opens whole. `fixtures/format-1` says where it came from.

mod leases;
mod releases;
mod runs;
mod worker;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Checkout, Repo};

/// Whether the leases of a fixture have lapsed. Their times are moved so far that no clock matters.
#[derive(Clone, Copy)]
enum Leases {
    Live,
    Lapsed,
}

/// The documents of one folder of the fixtures, each with the name of its ref.
struct Fixture(Vec<(String, String)>);

impl Fixture {
    fn load(name: &str, leases: Leases) -> Self {
        let millennium = match leases {
            Leases::Live => r#""expiresAt":"3"#,
            Leases::Lapsed => r#""expiresAt":"1"#,
        };
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name);
        let document = |file: PathBuf| {
            let name = file.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
            (name, fs::read_to_string(&file).unwrap())
        };
        Self(files(&root).into_iter().map(document).collect())
            .replace(r#""expiresAt":"2"#, millennium)
    }

    /// Puts a commit of the test's repository, say, in the place of one that the documents name.
    fn replace(self, old: &str, new: &str) -> Self {
        Self(self.0.into_iter().map(|(name, text)| (name, text.replace(old, new))).collect())
    }

    /// The JSON documents whose names start with `prefix`, without their `format`.
    fn documents(&self, prefix: &str) -> Vec<Value> {
        let parse = |(_, text): &(String, String)| {
            let mut document: Value = serde_json::from_str(text).unwrap();
            assert_eq!(document.as_object_mut().unwrap().shift_remove("format").unwrap(), 1);
            document
        };
        let found: Vec<_> =
            self.0.iter().filter(|it| it.0.starts_with(prefix)).map(parse).collect();
        assert!(!found.is_empty(), "no document is named {prefix}");
        found
    }

    /// Lays the documents out as files below `folder` of the sandbox.
    fn plant_in_folder(&self, repo: &Repo, folder: &str) {
        for (name, text) in &self.0 {
            repo.write(&format!("../{folder}/{name}"), text);
        }
    }

    /// Lays them out as refs, with the very objects that the earlier dispat would have pushed.
    fn plant_on(&self, remote: &Repo) {
        let write = |kind: &str, bytes: &[u8]| {
            remote.write("object", bytes);
            remote.git(["hash-object", "-w", "-t", kind, "object"])
        };
        let commit = |tree: &[u8], by: &str| {
            let text =
                format!("tree {}\nauthor {by}\ncommitter {by}\n\ndispat\n", write("tree", tree));
            write("commit", text.as_bytes())
        };
        for (name, text) in &self.0 {
            let tagger = text.lines().find_map(|line| line.strip_prefix("tagger "));
            let object = if let Some(by) = tagger {
                assert!(text.starts_with(&format!("object {}\n", commit(b"", by))));
                write("tag", text.as_bytes())
            } else {
                let blob: dispat_core::base::ObjectId =
                    write("blob", text.as_bytes()).parse().unwrap();
                let tree = [b"100644 document\0", blob.as_bytes()].concat();
                commit(&tree, "dispat <dispat@localhost> 4000000000 +0000")
            };
            remote.git(["update-ref", name, &object]);
        }
    }
}

fn files(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return vec![path.to_owned()];
    }
    fs::read_dir(path).unwrap().flat_map(|child| files(&child.unwrap().path())).collect()
}

/// The document that these words print with `--json`.
#[track_caller]
fn report(repo: &Checkout, words: &str) -> Value {
    let run = repo.dispat(words.split(' ').chain(["--json"]));
    serde_json::from_str(&run.succeeds().stdout).unwrap()
}

/// Checks that `shown` has each field of `stored`, at every depth. It may have more.
#[track_caller]
fn assert_shows(shown: &Value, stored: &Value) {
    match (shown, stored) {
        (Value::Object(all), Value::Object(stored)) => {
            for (key, value) in stored {
                let Some(field) = all.get(key) else { panic!("{key} is missing from {shown}") };
                assert_shows(field, value);
            }
        }
        (Value::Array(shown), Value::Array(stored)) if shown.len() == stored.len() => {
            for (shown, stored) in shown.iter().zip(stored) {
                assert_shows(shown, stored);
            }
        }
        _ => assert_eq!(shown, stored),
    }
}
