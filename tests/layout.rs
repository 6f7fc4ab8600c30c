//! The test binary is one crate, so a file that no module declares would silently never run.

use std::fs;
use std::path::Path;

#[test]
fn every_test_file_is_declared() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    assert_declared(&tests, &tests.join("main.rs"));
}

fn assert_declared(folder: &Path, index: &Path) {
    let declarations = fs::read_to_string(index).unwrap();
    for entry in fs::read_dir(folder).unwrap() {
        let file = entry.unwrap().path();
        if file == index || file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let declaration = format!("mod {};", file.file_stem().unwrap().display());
        assert!(declarations.contains(&declaration), "{} lacks `{declaration}`", index.display());
        let children = file.with_extension("");
        if children.is_dir() {
            assert_declared(&children, &file);
        }
    }
}
