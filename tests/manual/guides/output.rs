//! When two runs of a command count as having said the same.

use std::sync::LazyLock;

use regex::Regex;

/// What differs between two runs, and what stands for it while they are compared.
static UNSTABLE: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    [
        (r"\d{4}-\d\d-\d\d([T ][\d:._]{5,}Z?)?", "[DATE]"),
        (r"\b\d\d:\d\d:\d\d\b", "[TIME]"),
        (r"\b(\d+(\.\d+)?(µs|ms|s|m|h))+\b", "[DURATION]"),
        (r"\b(git|dispat)[= ]\d+(\.\d+)+", "$1 [VERSION]"),
        (r"\b(linux|darwin)/(amd64|arm64)\b", "[PLATFORM]"),
        (r"\b[0-9a-f]{7,64}\b", "[ID]"),
        (r"\bpid[=: ]+(\d+|\[ID\])", "[PID]"),
        // The width of a column depends on the values above.
        (r"(\S) +", "$1 "),
    ]
    .map(|(pattern, mark)| (Regex::new(pattern).unwrap(), mark))
    .into()
});

/// Where a sentence is broken depends on the length of the host name, the pid and the like.
static INDENTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\n +").unwrap());

static PACKAGE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b(core|ui)\b").unwrap());

/// The lines of `output`, in a form that is equal for equal outputs of `command`.
///
/// A release builds one package while it publishes another, whatever `concurrency` says. So its lines
/// keep their order only among those of the same package, and among those of no package.
pub(super) fn comparable(command: &str, output: &str) -> Vec<String> {
    let mask = |line: &str| {
        let line = line.trim_end().to_owned();
        UNSTABLE.iter().fold(line, |line, (pattern, mark)| pattern.replace_all(&line, *mark).into())
    };
    let output = INDENTED.replace_all(output, " ");
    let mut lines: Vec<_> = output.trim_end().lines().map(mask).collect();
    if command.starts_with("dispat release") {
        lines.sort_by_key(|line| PACKAGE.find(line).map(|name| name.as_str().to_owned()));
    }
    lines
}

#[test]
fn only_what_differs_from_run_to_run_is_passed_over() {
    let release = |output| comparable("dispat release", output);
    let page =
        release("core  published 1.2.0 in 12ms\nui  built\nui  tagged 3f0c5b1 on 2026-12-01");
    let slower = "ui built\ncore published 1.2.0 in 2m05s\nui tagged 9b1e774\n  on 2027-01-02\n";
    assert_eq!(release(slower), page);
    for other in [
        "core published 1.2.1 in 12ms\nui built\nui tagged 3f0c5b1 on 2026-12-01",
        "core published 1.2.0 in 12ms\nui tagged 3f0c5b1 on 2026-12-01\nui built",
        "core published 1.2.0 in 12ms\nui built",
    ] {
        assert_ne!(release(other), page);
    }
    assert_ne!(comparable("dispat status", "core\nui"), comparable("dispat status", "ui\ncore"));
}
