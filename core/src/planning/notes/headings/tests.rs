use super::*;

const HEADINGS: [&str; 13] = [
    "## ui@1.2.0 (2031-03-07)",
    "## [ui@1.2.0](https://example.com/compare/ui@1.1.0...ui@1.2.0) (2031-03-07)",
    "## [1.2.0](https://example.com/compare/ui-v1.1.0...ui-v1.2.0) (2031-03-07)",
    "## 1.2.0 (2031-03-07)",
    "## 1.2.0",
    "# [1.2.0](https://example.com/compare/v1.1.0...v1.2.0) (2031-03-07)",
    "### [1.2.0](https://example.com/compare/v1.1.0...v1.2.0) (2031-03-07)",
    "## <small>1.2.0 (2031-03-07)</small>",
    "## [1.2.0] - 2031-03-07",
    "## [v1.2.0] - 2031-03-07 [YANKED]",
    "## Version 1.2.0",
    "1.2.0 / the seventh of March\n=====",
    "v1.2.0 - March 7, 2031",
];

fn entry<'a>(changelog: &'a str, tag: &str) -> Option<&'a str> {
    entry_span(changelog, &tag.into()).map(|span| &changelog[span])
}

#[test]
fn an_entry_reaches_from_its_heading_to_the_next_in_the_form_of_any_tool() {
    for (heading, next) in HEADINGS.iter().flat_map(|it| HEADINGS.map(|next| (it, next))) {
        for newline in ["\n", "\r\n"] {
            let own = format!("{heading}\n\n### Fixes\n\n- one\n\n").replace('\n', newline);
            let older = next.replace("1.2.0", "1.1.0").replace('\n', newline);
            let file =
                format!("# Log{newline}{newline}## ui@1.3.0 (x){newline}{newline}{own}{older}");
            assert_eq!(entry(&file, "ui@1.2.0"), Some(own.as_str()), "{file}");
            assert_eq!(entry_body(&own), "### Fixes\n\n- one\n".replace('\n', newline));
        }
    }
}

#[test]
fn the_heading_of_another_release_is_not_the_entry() {
    for file in [
        "## ui@1.2.0-rc.1 (then)",
        "## gui@1.2.0 (then)",
        "## v1.2.0 (then)",
        "## 11.2.0",
        "## [1.3.0](https://example.com/compare/ui@1.2.0...ui@1.3.0)",
        "## Upgrading to 1.2.0",
        "[1.2.0]: https://example.com",
        "```\n## ui@1.2.0 (a sample)\n```",
        "<!--\n## ui@1.2.0 (a draft)\n-->",
        "- an item\n  ## ui@1.2.0 (then)",
    ] {
        assert_eq!(entry(file, "ui@1.2.0"), None, "{file}");
    }
    assert_eq!(entry("## 1.2.0", "ui@11.2.0"), None);
}

#[test]
fn what_a_person_adds_belongs_to_the_entry() {
    for added in [
        "## Upgrading to 2.0",
        "### v2.0.0: the big one",
        "### Node 18.0.0",
        "### The UI Kit 2.0.0 (2031-03-07)",
        "### Version 1.0.0 is gone",
        "Version 1.0.0 users must migrate",
        "# Upgrading from 1.0.0",
        "<a name=\"more\"></a>",
        "1.0.0 is no longer supported.",
        "````md\n```\n## 1.5.0\n```\n````",
        "~~~\n## 1.5.0\n~~~",
        "<!--\n## 1.5.0\n-->",
        "``` that nothing closes",
    ] {
        let own = format!("## ui@2.0.0 (now)\n\n{added}\n\nMore.\n\n");
        assert_eq!(entry(&format!("{own}## ui@1.0.0 (then)\n"), "ui@2.0.0"), Some(own.as_str()));
    }
}

#[test]
fn the_last_entry_ends_with_the_file_and_may_be_empty() {
    assert_eq!(entry("# Log\n## v1.0.0 (x)\nend", "v1.0.0"), Some("## v1.0.0 (x)\nend"));
    assert_eq!(["", "## v1.0.0", "## v1.0.0\n \n"].map(entry_body), [""; 3]);
}
