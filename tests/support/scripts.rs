//! Commands for a test's configuration, and the means to see what they did.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use rustix::process::Pid;

use super::{Repo, wait_for};

/// Writes the package and the stage in the journal.
pub(crate) const NOTE: &str = r#"echo $DISPAT_PACKAGE $DISPAT_STAGE >>"$SANDBOX/journal""#;

/// Writes the version in the journal, which then stands for a registry.
pub(crate) const UPLOAD: &str = r#"echo $DISPAT_TAG >>"$SANDBOX/journal""#;

/// The same for packages that share their tags.
pub(crate) const UPLOAD_VERSION: &str = r#"echo $DISPAT_SEMVER_TAG >>"$SANDBOX/journal""#;

/// Asks that registry for the version.
pub(crate) const VERIFY: &str =
    r#"touch "$SANDBOX/journal"; grep -qxF "$DISPAT_TAG" "$SANDBOX/journal""#;

/// Says that it has got here, and stays until the test opens the gate or ends.
pub(crate) const GATE: &str = r#"echo $$ >"$SANDBOX/reached"
until [ -e "$SANDBOX/open" ] || [ ! -d "$SANDBOX" ]; do sleep 0.02; done"#;

/// Runs `command` for `package` alone.
pub(crate) fn only_in(package: &str, command: &str) -> String {
    format!("if [ \"$DISPAT_PACKAGE\" = {package} ]; then\n{command}\nfi")
}

impl Repo {
    /// The lines that the scripts of any checkout have written in the journal.
    pub(crate) fn journal(&self) -> Vec<String> {
        let journal = fs::read_to_string(self.shared("journal")).unwrap_or_default();
        journal.lines().map(str::to_owned).collect()
    }

    /// Waits for a script to reach the [`GATE`], and gives its process.
    #[track_caller]
    pub(crate) fn wait_at_gate(&self) -> Pid {
        self.wait_for_pid("reached")
    }

    /// Waits for a script to write a process id into `$SANDBOX/<name>`.
    #[track_caller]
    pub(crate) fn wait_for_pid(&self, name: &str) -> Pid {
        wait_for(name, || {
            let text = fs::read_to_string(self.shared(name)).ok()?;
            Pid::from_raw(text.strip_suffix('\n')?.parse().ok()?)
        })
    }

    pub(crate) fn open_gate(&self) {
        fs::write(self.shared("open"), "").unwrap();
    }

    /// The path that scripts know as `$SANDBOX/<name>`.
    pub(crate) fn shared(&self, name: &str) -> PathBuf {
        self.sandbox().path().join(name)
    }

    /// The object of the release lock, if this repository has one.
    pub(crate) fn lock(&self) -> Option<String> {
        let format = "--format=%(objectname)";
        Some(self.git(["for-each-ref", format, "refs/tags/dispat-release-lock"]))
            .filter(|id| !id.is_empty())
    }

    /// Stands for waiting until the lease of every run on this remote has lapsed.
    pub(crate) fn lapse_leases(&self) {
        self.lapse_leases_at(Timestamp::UNIX_EPOCH);
    }

    /// The same, with `end` as the time at which they have lapsed.
    pub(crate) fn lapse_leases_at(&self, end: Timestamp) {
        let script = r#"for ref in $(git for-each-ref --format='%(refname)' refs/dispat/leases); do
            blob=$(git show "$ref:document" | sed 's/"expiresAt":"[^"]*/"expiresAt":"'"$END/" | git hash-object -w --stdin)
            tree=$(printf '100644 blob %s\tdocument\n' "$blob" | git mktree)
            git update-ref "$ref" "$(git commit-tree -m lapsed "$tree")"
        done"#;
        let mut shell = self.sandbox().command("sh");
        shell.env("END", end.to_string());
        assert!(shell.args(["-ec", script]).current_dir(self.root()).status().unwrap().success());
    }

    /// Puts a lock with these lines in this repository, over any other, and gives its object.
    pub(crate) fn hold_lock(&self, lines: &str) -> String {
        let message = format!("dispat release lock\n\n{lines}");
        self.git([
            "tag",
            "--force",
            "--annotate",
            "--message",
            &message,
            "dispat-release-lock",
            "main",
        ]);
        self.lock().unwrap()
    }
}

/// Whether the process runs. One that has ended and that nobody has waited for does not.
pub(crate) fn is_alive(pid: Pid) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero()));
    stat.is_ok_and(|stat| stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with('Z')))
}
