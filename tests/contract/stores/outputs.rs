//! What travels as outputs, and each shape that does not.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::pin::pin;

use dispat_adapters::ObjectStore;
use dispat_core::base::ObjectId;
use dispat_core::model::outputs::InvalidOutputs;
use dispat_core::model::workspace::Limits;
use dispat_core::ports::{Install, Outputs};

use super::{contents, isolated, project, set_of};
use crate::support::{Repo, wait_until};

/// Something that is done to a folder.
type Change = fn(&Path);

#[test]
fn bytes_names_modes_and_links_arrive_as_they_were() {
    isolated(async {
        let repo = project(&[]);
        repo.write(".gitattributes", "* text eol=lf ident\n");
        for name in ["a\"b\nc", " é ", "-", "deep/er/file", ".gitignore", "run"] {
            repo.write(&format!("from/dist/{name}"), "$Id: x $\r\n*\n");
        }
        repo.write("from/dist/empty", "");
        repo.write("from/dist/large", vec![7; 5 << 20]);
        repo.write("from/out/app.bin", "a root that is a file");
        symlink("../run", repo.path("from/dist/deep/link")).unwrap();
        fs::create_dir(repo.path("from/hollow")).unwrap();
        let chmod =
            |mode| fs::set_permissions(repo.path("from/dist/run"), Permissions::from_mode(mode));
        chmod(0o4700).unwrap();
        let store = ObjectStore::temporary(repo.root()).unwrap();
        let set =
            set_of(&store, &repo.path("from"), &["dist", "out/app.bin", "hollow"]).await.unwrap();

        repo.write("to/hollow/stale", "");
        symlink("../from/dist", repo.path("to/dist")).unwrap();
        store.install(&repo.path("to"), &set, Install::Replace).await.unwrap();
        chmod(0o755).unwrap();
        assert!(contents(&repo.path("to")) == contents(&repo.path("from")));
    });
}

#[test]
fn each_shape_that_cannot_travel_is_refused_with_its_word() {
    fn file(dist: &Path, name: &[u8]) {
        fs::write(dist.join(OsStr::from_bytes(name)), "").unwrap();
    }
    fn link(dist: &Path, target: &str) {
        symlink(target, dist.join("link")).unwrap();
    }
    fn become_link(folder: &Path) {
        fs::remove_dir_all(folder).and_then(|()| symlink(".", folder)).unwrap();
    }
    let shapes: [(InvalidOutputs, Change); 12] = [
        (InvalidOutputs::Gitlink, |dist| fs::create_dir_all(dist.join("clone/.git")).unwrap()),
        (InvalidOutputs::PathGitFolder, |dist| file(dist, b".GIT")),
        (InvalidOutputs::PathBackslash, |dist| file(dist, b"a\\b")),
        (InvalidOutputs::PathColon, |dist| file(dist, b"a:b")),
        (InvalidOutputs::PathComponent, |dist| file(dist, b"\xff")),
        (InvalidOutputs::DuplicatePath, |dist| file(dist, b"FILE")),
        (InvalidOutputs::LinkAbsolute, |dist| link(dist, "/absent")),
        (InvalidOutputs::LinkEscape, |dist| link(dist, "../beside")),
        (InvalidOutputs::LinkEscape, |dist| link(dist, "other/..")),
        (InvalidOutputs::LinkEscape, become_link),
        (InvalidOutputs::LinkEscape, |dist| become_link(dist.parent().unwrap())),
        (InvalidOutputs::EntryType, |dist| {
            assert!(
                std::process::Command::new("mkfifo")
                    .arg(dist.join("pipe"))
                    .status()
                    .unwrap()
                    .success()
            );
        }),
    ];
    isolated(async {
        let repo = project(&[]);
        let store = ObjectStore::temporary(repo.root()).unwrap();
        for (at, (flaw, make)) in shapes.into_iter().enumerate() {
            let dir = repo.path(&at.to_string());
            repo.write(&format!("{at}/out/dist/file"), "");
            make(&dir.join("out/dist"));
            let refused = set_of(&store, &dir, &["out/dist"]).await.unwrap_err();
            assert_eq!(refused.flaw(), Some(flaw), "{at}");
        }
        for (roots, flaw) in [
            (&["../project"][..], InvalidOutputs::PathEscape),
            (&["/absent"], InvalidOutputs::PathAbsolute),
            (&["tracked", "tracked"], InvalidOutputs::DuplicatePath),
        ] {
            assert_eq!(set_of(&store, repo.root(), roots).await, Err(flaw.into()));
        }
    });
}

/// Writes a tree of `(mode, name, id)` without any check.
fn tree(repo: &Repo, entries: &[(&str, &[u8], ObjectId)]) -> ObjectId {
    let entry = |(mode, name, id): &(&str, &[u8], ObjectId)| {
        [mode.as_bytes(), b" ", name, b"\0", id.as_bytes()].concat()
    };
    repo.write("raw", entries.iter().flat_map(entry).collect::<Vec<_>>());
    repo.git(["hash-object", "-w", "--literally", "-t", "tree", "raw"]).parse().unwrap()
}

#[test]
fn a_tree_that_no_capture_makes_is_refused_within_the_limits() {
    isolated(async {
        let repo = &project(&[]);
        let store = ObjectStore::temporary(repo.root()).unwrap();
        let blob = repo.git(["rev-parse", "HEAD:tracked"]).parse().unwrap();
        let absent = "1".repeat(40).parse().unwrap();
        let doubled = |seed| {
            (0..40)
                .fold(seed, |half, _| tree(repo, &[("40000", b"a", half), ("40000", b"b", half)]))
        };
        let long = tree(repo, &[("100644", &vec![b'n'; 30_000], blob)]);
        for (id, flaw) in [
            (absent, InvalidOutputs::BytesMissing),
            (blob, InvalidOutputs::BytesMissing),
            (tree(repo, &[("100644", b"a", absent)]), InvalidOutputs::BytesMissing),
            (tree(repo, &[("40000", b"a", absent)]), InvalidOutputs::BytesMissing),
            (tree(repo, &[("160000", b"a", absent)]), InvalidOutputs::Gitlink),
            (tree(repo, &[("100644", b"\xff", blob)]), InvalidOutputs::PathComponent),
            (tree(repo, &[("100644", &vec![b'n'; 70_000], blob)]), InvalidOutputs::PathComponent),
            (doubled(tree(repo, &[("100644", b"a", blob)])), InvalidOutputs::TooManyFiles),
            (doubled(long), InvalidOutputs::ManifestOversize),
            (doubled(tree(repo, &[])), InvalidOutputs::TreeExtra),
        ] {
            assert_eq!(store.list(id, &Limits::default()).await, Err(flaw.into()), "{flaw:?}");
        }
    });
}

#[test]
fn what_is_in_the_way_fails_a_set_and_puts_back_what_had_moved() {
    let obstacles: [(Install, Change); 4] = [
        (Install::Merge, |to| fs::create_dir_all(to.join("z/dist/file")).unwrap()),
        (Install::Merge, |to| fs::write(to.join("z"), "").unwrap()),
        (Install::Merge, |to| symlink("../from/z", to.join("z")).unwrap()),
        (Install::Replace, |to| symlink("../from/z", to.join("z")).unwrap()),
    ];
    isolated(async {
        let repo = project(&[]);
        for file in ["a/file", "a/new/file", "z/dist/file"] {
            repo.write(&format!("from/{file}"), "new");
        }
        let store = ObjectStore::temporary(repo.root()).unwrap();
        let set = set_of(&store, &repo.path("from"), &["a", "z/dist"]).await.unwrap();
        for (at, (how, obstruct)) in obstacles.into_iter().enumerate() {
            let to = repo.path(&at.to_string());
            repo.write(&format!("{at}/a/file"), "old");
            obstruct(&to);
            let before = contents(repo.root());
            assert_eq!(
                store.install(&to, &set, how).await,
                Err(InvalidOutputs::DestinationComponent.into())
            );
            assert!(contents(repo.root()) == before, "{at}");
        }
    });
}

#[test]
fn an_installation_that_is_dropped_stops_and_clears_up() {
    isolated(async {
        let repo = project(&[]);
        repo.write("from/dist/file", "new");
        repo.write("to/dist/file", "old");
        let (store, to) = (ObjectStore::temporary(repo.root()).unwrap(), repo.path("to"));
        let set = set_of(&store, &repo.path("from"), &["dist"]).await.unwrap();
        let before = contents(&to);
        // Git waits for good on this file of its configuration, which only it reads.
        let config = std::env::home_dir().unwrap().join(".gitconfig");
        fs::remove_file(&config).unwrap();
        assert!(repo.sandbox().command("mkfifo").arg(config).status().unwrap().success());
        let entries = || fs::read_dir(&to).unwrap().count();
        {
            let installing = pin!(store.install(&to, &set, Install::Replace));
            assert!(futures::poll!(installing).is_pending());
            wait_until("the installation begins", || entries() == 2);
        }
        wait_until("the installation ends", || entries() == 1);
        assert!(contents(&to) == before);
    });
}
