use super::*;

fn nested(depth: usize, inside: &str) -> String {
    format!("{}{inside}{}", "[".repeat(depth), "]".repeat(depth))
}

#[test]
fn a_file_over_16_mib_is_refused() {
    repo("")
        .with("dispat.yaml", vec![b' '; (16 << 20) + 1])
        .fails_to_load("larger than the limit of 16 MiB");
}

#[test]
fn deep_nesting_is_refused_in_every_format() {
    libs(&format!("custom: {}", nested(127, ""))).workspace();
    libs(&format!("custom: {}", nested(128, ""))).fails_to_load("limit of 128 levels");
    let deep = nested(100_000, "");
    repo(&format!("custom: {deep}")).fails_to_load("limit of 128 levels");
    repo(&"- ".repeat(100_000)).fails_to_load("limit of 128 levels");
    folders()
        .with("dispat.json", format!("{{\"custom\": {deep}}}"))
        .fails_to_load("limit of 128 levels");
    folders().with("dispat.toml", format!("custom = {deep}")).fails_to_load("limit of 80 levels");
    folders()
        .with("dispat.toml", format!("{}a = 1", "a.".repeat(100_000)))
        .fails_to_load("limit of 80 levels");
}

#[test]
fn brackets_in_text_are_no_nesting() {
    let brackets = "[".repeat(5_000);
    assert_eq!(libs(&format!("env: {{A: '{brackets}'}}")).workspace().run.env["A"], brackets);
}

#[test]
fn nesting_adds_up_across_files() {
    let tree = libs(&format!("custom: {}", nested(100, "{$ref: more.json}")));
    tree.with("more.json", nested(100, "")).fails_to_load("limit of 128 levels");
}

#[test]
fn an_alias_inside_its_own_anchor_is_refused() {
    libs("custom: &a [*a]").fails_to_load("line 1: an alias lies inside its own anchor");
}

#[test]
fn aliases_cannot_expand_without_bound() {
    let laughs = |word: &str| {
        let level =
            |at: usize| format!("  a{at}: &a{at} [{}]\n", format!("*a{}, ", at - 1).repeat(9));
        libs(&format!("custom:\n  a0: &a0 {word}\n{}", (1..12).map(level).collect::<String>()))
    };
    laughs("ha").fails_to_load("expands past the limit of 16 MiB");
    laughs(&"ha".repeat(50_000)).fails_to_load("expands past the limit of 16 MiB");
}

#[test]
fn references_cannot_expand_without_bound() {
    let twice = |tree: Tree, at: usize| {
        tree.with(&format!("{at}.yaml"), format!("$ref: [{0}.yaml, {0}.yaml]", at + 1))
    };
    let tree = (0..30).fold(libs("custom: {$ref: 0.yaml}"), twice);
    tree.with("30.yaml", format!("[{}]", "ha".repeat(5_000)))
        .fails_to_load("expands past the limit of 16 MiB");
}

#[test]
fn references_go_32_files_deep() {
    let chain = |length: usize| {
        let link = |tree: Tree, at: usize| {
            tree.with(&format!("{at}.yaml"), format!("$ref: {}.yaml", at + 1))
        };
        (1..length).fold(repo("$ref: 1.yaml"), link).with(&format!("{length}.yaml"), LIBS)
    };
    assert_eq!(chain(32).workspace().packages.len(), 2);
    assert_eq!(chain(33).error(), "config: $ref nesting is more than 32 files deep");
}

#[test]
fn a_flood_of_unknown_keys_makes_a_short_message() {
    let keys: Vec<_> = (0..2_000).map(|at| format!("k{at}: 1")).collect();
    let error = libs(&keys.join("\n")).error();
    assert!(error.len() < 5_000 && error.ends_with("and perhaps more"), "{error}");
}
