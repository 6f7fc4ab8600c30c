use super::ranges::names;
use super::*;

#[test]
fn a_range_names_a_version_only_in_whole() {
    let version = Version::new(1, 2, 0);
    for range in ["1.2.0", "^1.2.0", "v1.2.0", ">=1.2.0 <2", "[1.2.0,)", "1.2.0-alpine"] {
        assert!(names(range, &version), "{range}");
    }
    for range in ["^11.2.0", "1.2.01", "0.1.2.0", "1.2.0.1", "workspace:*"] {
        assert!(!names(range, &version), "{range}");
    }
}

#[test]
fn a_path_is_followed_as_far_as_the_root() {
    assert_eq!(paths::resolve("a/b", r"..\c/./d/").as_deref(), Some("a/c/d"));
    assert_eq!(paths::resolve("a", "..").as_deref(), Some(""));
    assert_eq!([paths::resolve("a", "../.."), paths::resolve("a", "/a")], [None, None]);
    assert_eq!([paths::between("a/b", "a/c"), paths::between("", "a")], ["../c", "a"]);
}
