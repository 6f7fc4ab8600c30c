//! What travels as outputs, and each shape that does not.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::pin::pin;

use dispat_adapters::ObjectStore;
use dispat_adapters::parcels::{Parcel, ParcelKind, Parcels};
use dispat_core::base::{Digest, ObjectId};
use dispat_core::contract::transfers::origin;
use dispat_core::model::outputs::{InvalidOutputs, OutputIndex, Verified};
use dispat_core::model::workspace::Limits;
use dispat_core::ports::{Install, Outputs};
use serde_json::json;

use super::{contents, isolated, project, set_of};
use crate::support::wait_until;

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

/// Stores outputs that consist of one `part`, without any check.
async fn outputs_of(store: &ObjectStore, part: Vec<u8>) -> ObjectId {
    let parts = vec![store.write_part(part).await.unwrap()];
    let digest = Digest::of(serde_json::to_vec(&parts).unwrap()).into();
    store.unpack(&Parcel { digest, kind: ParcelKind::Outputs, base: None, parts }).await.unwrap();
    digest
}

#[test]
fn outputs_that_no_capture_makes_are_refused_within_the_limits() {
    isolated(async {
        let repo = project(&[]);
        let store = ObjectStore::temporary(repo.root()).unwrap();
        let limits = Limits { max_files: 2, max_bytes: 10, max_manifest_bytes: 1000 };
        let frame = |content: &str| zstd::bulk::compress(content.as_bytes(), 1).unwrap();
        let listing = |files: usize, size: u64| {
            let file = json!({ "path": "a", "type": "file", "mode": "0644", "size": size });
            frame(&format!("{}\n", json!(vec![file; files])))
        };
        for (part, flaw) in [
            (b"no frame".to_vec(), InvalidOutputs::BytesMissing),
            (frame("[]"), InvalidOutputs::BytesMissing),
            (frame("no listing\n"), InvalidOutputs::BytesMissing),
            (
                zstd::bulk::compress(&b"[]\n".repeat(3 << 20), 12).unwrap(),
                InvalidOutputs::BytesMissing,
            ),
            (frame(&" ".repeat(1 << 20)), InvalidOutputs::ManifestOversize),
            (listing(3, 0), InvalidOutputs::TooManyFiles),
            (listing(2, u64::MAX), InvalidOutputs::TooManyBytes),
        ] {
            assert_eq!(store.list(outputs_of(&store, part).await, &limits).await, Err(flaw.into()));
        }
        let absent = store.list(Digest::of("absent").into(), &limits).await;
        assert_eq!(absent, Err(InvalidOutputs::BytesMissing.into()));

        // The listing is sound, and the content ends too early.
        let short = outputs_of(&store, listing(1, 4)).await;
        repo.write("from/a", "four");
        let entries =
            set_of(&store, &repo.path("from"), &["a"]).await.unwrap().manifest().entries.clone();
        let (manifest, limits) =
            (OutputIndex::new(origin(&["a"]), short, entries), Limits::default());
        let set =
            Verified::new(manifest, short, &store.list(short, &limits).await.unwrap(), &limits);
        let installed = store.install(repo.root(), &set.unwrap(), Install::Replace).await;
        assert_eq!(installed, Err(InvalidOutputs::BytesMissing.into()));
        assert!(!repo.path("a").exists());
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
        // The installation stands still until something is written to its only part.
        let part = store.pack(set.manifest().output_tree).await.unwrap().parts[0].to_string();
        let mut files = contents(&repo.path(".git")).into_iter();
        let (part, (_, bytes)) = files.find(|(path, _)| path.ends_with(&part)).unwrap();
        let part = repo.path(".git").join(part);
        fs::remove_file(&part).unwrap();
        assert!(repo.sandbox().command("mkfifo").arg(&part).status().unwrap().success());
        let entries = || fs::read_dir(&to).unwrap().count();
        let mut pipe = {
            let installing = pin!(store.install(&to, &set, Install::Replace));
            assert!(futures::poll!(installing).is_pending());
            // This waits until the installation has come to the part.
            fs::File::create(&part).unwrap()
        };
        assert_eq!(entries(), 2);
        pipe.write_all(&bytes).unwrap();
        drop(pipe);
        wait_until("the installation ends", || entries() == 1);
        assert!(contents(&to) == before);
    });
}

#[test]
fn files_arrive_whole_wherever_the_parts_and_the_writers_divide_them() {
    isolated(async {
        let (repo, mut rng) = (project(&[]), fastrand::Rng::with_seed(1));
        for (at, size) in
            [0, 1 << 20, 0, 5 << 20, 1, (2 << 20) - 1, 700_000, 900_000, 0].iter().enumerate()
        {
            let mut bytes = vec![0; *size];
            rng.fill(&mut bytes[..size / 2]);
            repo.write(&format!("from/dist/{at}/file"), bytes);
        }
        let store = ObjectStore::temporary(repo.root()).unwrap();
        let set = set_of(&store, &repo.path("from"), &["dist"]).await.unwrap();
        fs::create_dir(repo.path("to")).unwrap();
        store.install(&repo.path("to"), &set, Install::Replace).await.unwrap();
        assert!(contents(&repo.path("to")) == contents(&repo.path("from")));

        // Half of each file is zeros, which cost next to nothing.
        let mut stored = 0;
        for part in store.pack(set.manifest().output_tree).await.unwrap().parts {
            stored += store.read_part(part).await.unwrap().unwrap().len() as u64;
        }
        assert!(stored < set.manifest().bytes * 55 / 100, "{stored}");
    });
}
