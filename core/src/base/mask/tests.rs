use super::*;

fn mask(variables: &[(&str, &str)]) -> Mask {
    Mask::new(&variables.iter().copied().collect())
}

#[test]
fn a_name_makes_a_secret_of_a_long_enough_value() {
    let mask = mask(&[
        ("db_password", "correct-horse"),
        ("TOKEN_TTL", "3600000"),
        ("REGISTRY", "registry.example"),
        ("DISPAT_WORKSPACE_DESIGN_TOKENS_NAME", "design-tokens"),
    ]);
    let text = "correct-horse 3600000 registry.example design-tokens";
    assert_eq!(mask.apply(text), "*** 3600000 registry.example design-tokens");
}

#[test]
fn a_declared_secret_may_be_shorter_and_clones_learn_of_it() {
    let (mask, text) = (Mask::default(), "hunter2 is on");
    let clone = mask.clone();
    mask.hide("hunter2");
    mask.hide("on");
    assert_eq!(clone.apply(text), "*** is on");
}

#[test]
fn secrets_that_overlap_leave_nothing_of_either() {
    let mask = mask(&[("A_TOKEN", "aaaa-bbbb"), ("B_TOKEN", "bbbb-cccc"), ("C_TOKEN", "a-bbbb-c")]);
    assert_eq!(mask.apply("<aaaa-bbbb-cccc> <aaaa-bbbb>"), "<***> <***>");
}

#[test]
fn each_line_of_a_key_is_a_secret() {
    let mask = mask(&[("SIGNING_SECRET", "{\r\n  bGluZSBvbmU=\r\n  bGluZSB0d28=\r\n}\n")]);
    assert_eq!(mask.apply("{ bGluZSB0d28= }"), "{ *** }");
}

#[test]
fn urls_lose_their_user_information_and_nothing_else() {
    let mask = mask(&[("GIT_PASSWORD", "p@ss/word")]);
    for (text, clean) in [
        ("'https://me:p@w@host/a@b' ssh://git@host:22", "'https://host/a@b' ssh://host:22"),
        ("https://me:p@ss/word@host/a", "https://host/a"),
        ("https://me:s3/cret@host/a", "https://host/a"),
        ("https://host:8443/@acme/ui", "https://host:8443/@acme/ui"),
        ("https://host/@acme/ui me@example.com", "https://host/@acme/ui me@example.com"),
    ] {
        assert_eq!(mask.apply(text), clean);
    }
}

#[test]
fn a_record_keeps_the_user_git_and_no_other() {
    let text = "ssh://git@host/a https://git:pw@host/b https://4f9a1c77@host/c";
    assert_eq!(mask(&[]).apply_to_record(text), "ssh://git@host/a https://host/b https://host/c");
}

#[test]
fn the_password_of_a_url_is_a_secret_under_any_name() {
    for (value, text, is_secret) in [
        ("postgres://bob:Dbpw8273kd@db/x", "password=Dbpw8273kd", true),
        ("redis://a,redis://:Dbpw/8273@kd@b", "Dbpw/8273@kd", true),
        ("postgres://bob:s3cr3t@db/x", "URL=postgres://bob:s3cr3t@db/x", true),
        ("postgres://admin:1234@db/x", "port 1234", false),
        ("postgres://bob:postgres@db/x", "postgres://bob:postgres@db/x", false),
        ("postgres://root:root@db/x", "chown root:root", false),
        ("postgres://bob:${DB_PASSWORD}@db/x", "${DB_PASSWORD}", false),
        ("docker://node:20-bookworm@sha256:4f9a", "node:20-bookworm", false),
        ("https://release-bot@host:8443/a", "release-bot", false),
    ] {
        assert_eq!(mask(&[("URL", value)]).finds_secret(text), is_secret, "{value}");
    }
}

#[test]
fn the_names_of_secrets() {
    let is_masked = |name| mask(&[(name, "4f9a-1c77")]).apply("4f9a-1c77") == "***";
    let secret = "NUGET_API_KEY AWS_ACCESS_KEY_ID GPG_PRIVATE_KEY gpg_passphrase GH_PAT npm_config__auth AUTH";
    for name in secret.split(' ') {
        assert!(is_masked(name), "{name}");
    }
    for name in "PATH GOPATH COMPAT SSH_AUTH_SOCK GIT_AUTHOR_NAME MY_PATH CACHE_KEY".split(' ') {
        assert!(!is_masked(name), "{name}");
    }
    for name in ["SECRET_NAME", "token_names", "SECRETS_NAMESPACE"] {
        assert!(!is_masked(name), "{name}");
    }
}

#[test]
fn the_path_of_a_secret_is_none() {
    let is_masked = |name, value| mask(&[(name, value)]).apply(value) == "***";
    assert!(!is_masked("APP_PRIVATE_KEY_PATH", "/home/ci/keys/app.pem"));
    assert!(!is_masked("NPM_TOKEN_FILE", "keys/npm-1"));
    assert!(!is_masked("SECRETS_DIR", "~/My Secrets"));
    assert!(is_masked("NPM_TOKEN_FILE", "npm_4f9a1c77"));
    assert!(is_masked("PRIVATE_KEY_FILE", "/9j4AAQ+SkZJRg=="));
    assert!(is_masked("AWS_SECRET_ACCESS_KEY", "/wJalrXUtnFEMI/K7MDENG/bPxRfiCY"));
}

#[test]
fn a_common_word_is_masked_in_output_and_stays_in_records() {
    for word in ["postgres", "Password", "minioadmin", "10.20.30", "86400000"] {
        let (mask, text) = (mask(&[("DB_PASSWORD", word)]), format!("uses {word}"));
        assert_eq!(mask.apply(&text), "uses ***");
        assert_eq!(mask.apply_to_record(&text), text);
        assert!(!mask.finds_secret(&text), "{word}");
    }
    for secret in
        ["hunter22", "correct-horse", "xkqzvtbw", "aBoDeFiG", "xkqazuvbetromwi", "abodefiguka"]
    {
        let (mask, text) = (mask(&[("DB_PASSWORD", secret)]), format!("uses {secret}"));
        assert_eq!(mask.apply_to_record(&text), "uses ***");
        assert!(mask.finds_secret(&text), "{secret}");
    }
}

#[test]
fn a_part_of_a_name_is_public_whichever_is_learnt_first() {
    let mask = mask(&[("A_TOKEN", "shop-db2"), ("B_TOKEN", "shop-db2-4f9a")]);
    assert!(mask.finds_secret("shop-db2"));
    mask.admit_package("shop-db2-client", "libs/s3_store");
    mask.learn("C_TOKEN", "s3_store");
    let text = "shop-db2-client libs/s3_store shop-db2-4f9a";
    assert_eq!(mask.apply_to_record(text), "shop-db2-client libs/s3_store ***");
    assert_eq!(mask.apply(text), "***-client libs/*** ***");
}

#[test]
fn a_variable_does_not_give_away_a_password_that_is_a_word() {
    let mask = mask(&[("DB_PASSWORD", "swordfish"), ("PG_PASSWORD", "postgres")]);
    mask.admit_package("postgres", "libs/postgres");
    for (name, value) in
        [("COPY", "swordfish"), ("DSN", "user=a password=swordfish"), ("PG_PASSWORD", "postgres")]
    {
        assert!(mask.is_secret_variable(name, value), "{name}");
        assert_eq!(mask.in_template(name, value), "***");
    }
    for (name, value) in [("FILE", "dist/swordfish.tgz"), ("NAME", "postgres"), ("TOKENS", "3")] {
        assert!(!mask.is_secret_variable(name, value), "{name}");
        assert_eq!(mask.in_template(name, value), value);
    }
}

#[test]
fn the_pin_of_a_package_is_no_secret_whatever_the_package_is_called() {
    let mask = mask(&[("DISPAT_PACKAGE", "a-auth"), ("DISPAT_OUTPUT_PACKAGE_A_AUTH", "4f9a1c77")]);
    mask.admit_package("design-tokens", "libs/design-tokens");
    mask.learn("PACKAGE_DESIGN_TOKENS", "5e0b2d88");
    mask.learn("PACKAGE_TOKEN", "6f1c3e99");
    assert_eq!(mask.apply("4f9a1c77 5e0b2d88 6f1c3e99"), "4f9a1c77 5e0b2d88 ***");
}

/// At the square of their size, these would take hours.
#[test]
fn long_lines_and_many_secrets_take_no_more_than_their_size() {
    let (mask, run) = (Mask::default(), "a".repeat(1 << 20));
    (8..300).chain([100_000]).for_each(|length| mask.hide(&run[..length]));
    assert_eq!(mask.apply(&format!("<{run}>")), "<***>");

    let urls = "https://host:x/p,".repeat(100_000);
    assert!(Mask::default().apply(&urls) == urls);

    let mask = Mask::default();
    for number in 0..5_000 {
        mask.hide(&format!("key-{number}-end"));
        assert_eq!(mask.apply(&format!("key-{number}-end key-{}-end", number / 2)), "*** ***");
    }
}
