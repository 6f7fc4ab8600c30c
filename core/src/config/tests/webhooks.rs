use super::*;

#[test]
fn the_nearest_list_replaces_the_others_whole() {
    let tree = libs(
        "webhooks: [{url: 'https://me:pw@hooks.example:8443/a?key', method: put, events: stage.*}]\n\
         packages: {ui: {webhooks: []}}",
    );
    let (root, core) = (tree.workspace().run.webhooks, tree.package("core").webhooks);
    assert_eq!(root, core);
    assert_eq!((root[0].name.as_str(), root[0].method), ("hooks.example:8443", "PUT"));
    assert_eq!(root[0].timeout.as_secs(), 10);
    assert!(tree.package("ui").webhooks.is_empty());
}

#[test]
fn each_mistake_in_an_entry_fails_the_load() {
    for (keys, error) in [
        ("method: GET", "wants POST, PUT or PATCH"),
        ("events: [package.publshed]", "did you mean \"package.published\""),
        ("events: 'pkg.*'", "unknown event"),
        ("headers: [{name: 'A B', value: c}]", "name is required"),
        ("env: $CI", "want NAME, !NAME"),
        ("format: '{\"text\": \"{packages}\"}'", "unknown field {packages}"),
        ("timeout: -1", "must be >= 0"),
        ("name: a}, {url: 'http://b', name: a", "two entries have the name \"a\""),
    ] {
        libs(&format!("webhooks: [{{url: 'http://a', {keys}}}]")).fails_to_load(error);
    }
    libs("webhooks: [{name: a}]").fails_to_load("url is required");
}

#[test]
fn an_address_that_is_refused_is_not_quoted() {
    for url in ["ftp://a/hush", "https:///hush", "http://a/b hush", "$hush"] {
        let error = libs(&format!("webhooks: [{{url: '{url}'}}]")).error();
        assert!(error.contains("must start with http://") && !error.contains("hush"), "{error}");
    }
}
