use super::*;
use crate::base::Environment;

fn process() -> Environment {
    Environment::from_iter([("HOME", "/home"), ("EMPTY", "")])
}

#[test]
fn values_are_quoted_and_expanded_as_in_a_shell() {
    let cases = [
        ("V=plain", "plain"),
        ("  export V = two words  # why", "two words"),
        ("V: a=b:c", "a=b:c"),
        ("V=pa#ss", "pa#ss"),
        ("V=pa$word", "pa$word"),
        ("V=Xy7!$Kq93mz", "Xy7!$Kq93mz"),
        ("V=\"p@$sw0rd\"", "p@$sw0rd"),
        ("V=$ecret123", "$ecret123"),
        ("V=pa7$WORD", "pa7$WORD"),
        ("V=$NO_NE2/${none}/$$$none/$$none$", "//$$none/$none$"),
        ("V=a${NONE}b$HOME-$NONE$$c", "ab/home-$c"),
        ("V=#fff#\t# why", "#fff#"),
        ("V= # nothing", ""),
        ("V=\nW=next", ""),
        ("V=$HOME/${HOME}$NONE", "/home//home"),
        ("HOME=/here\n\n# comment\nV=$HOME", "/here"),
        (r"V='$HOME $$ # \n'", r"$HOME $$ # \n"),
        (r#"V="a\nb\r \$HOME $HOME \" \\ \d #" # why"#, "a\nb\r $HOME /home \" \\ \\d #"),
        ("V=\"one\ntwo\"", "one\ntwo"),
        ("exported.a=1\nexport=2\nV=$export", "2"),
    ];
    for (text, value) in cases {
        assert_eq!(env_file::parse(text, &process()).unwrap().get("V"), Some(value), "{text}");
    }
}

#[test]
fn an_error_gives_the_line_and_never_the_value() {
    let cases = [
        ("A=1\n\nhunter2", "line 3 is not NAME=value"),
        ("MY-KEY=hunter2", "line 1 is not NAME=value"),
        ("A='1\n2'\nB=\"hunter2", "line 3 opens a quote that is never closed"),
        ("A='hunter'2", "line 1 has text after its closing quote"),
    ];
    for (text, message) in cases {
        assert_eq!(env_file::parse(text, &process()).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_value_cannot_double_without_bound() {
    let error =
        env_file::parse(&format!("A=ha\n{}", "A=$A$A\n".repeat(64)), &process()).unwrap_err();
    assert!(error.to_string().ends_with("expands past the limit of 16 MiB"));
}

#[test]
fn named_files_replace_the_default_and_the_process_wins() {
    let tree = folders()
        .with(".env", "DEFAULT=1")
        .with("a", "\u{feff}A=1\r\nB=1\r\nEMPTY=1\r\n")
        .with("b", "B=2");
    let read = |named: &[PathBuf]| env_file::read(&tree, Path::new(ROOT), named, &process());
    assert_eq!(read(&[]).unwrap().added, Environment::from_iter([("DEFAULT", "1")]));
    let both = read(&["a".into(), "/repo/b".into()]).unwrap();
    assert_eq!(both.added, Environment::from_iter([("A", "1"), ("B", "2")]));
    assert_eq!((both.kept, both.files.len()), (names(["EMPTY"]), 2));
    assert_says(
        &read(&["gone".into()]).unwrap_err().to_string(),
        "cannot read the environment file gone: ",
    );
}

#[test]
fn a_default_that_is_missing_or_a_folder_is_no_error() {
    for tree in [folders(), folders().with(".env/bin/python", "")] {
        assert!(env_file::read(&tree, Path::new(ROOT), &[], &process()).unwrap().files.is_empty());
    }
}
