//! Scratch repositories for tests that hold dispat's reading against git's own.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use dispat_core::base::ObjectId;

/// The options of `git init` for each way to store a repository.
pub(crate) const FORMATS: [&[&str]; 3] =
    [&[], &["--object-format=sha256"], &["--ref-format=reftable"]];

/// A repository in a temporary folder.
pub(crate) struct Scratch(tempfile::TempDir);

impl Scratch {
    /// Runs `git init` with `options`. Gives nothing if this git is too old for them.
    pub(crate) fn with(options: &[&str]) -> Option<Self> {
        let scratch = Self(tempfile::tempdir().unwrap());
        let init =
            scratch.command(&[&["init", "--initial-branch=main"], options].concat()).output();
        // 129 is git's answer to an unknown option.
        (init.unwrap().status.code() != Some(129)).then_some(scratch)
    }

    pub(crate) fn new() -> Self {
        Self::with(&[]).unwrap()
    }

    /// One repository in each of the [`FORMATS`].
    pub(crate) fn in_every_format() -> impl Iterator<Item = Self> {
        FORMATS.into_iter().filter_map(Self::with)
    }

    pub(crate) fn root(&self) -> &Path {
        self.0.path()
    }

    /// Runs git with arguments that hold no spaces, and gives what it printed.
    pub(crate) fn git(&self, args: &str) -> String {
        self.feed(args, b"")
    }

    /// Like [`Self::git`], with `input` on its standard input.
    pub(crate) fn feed(&self, args: &str, input: &[u8]) -> String {
        let mut command = self.command(&args.split(' ').collect::<Vec<_>>());
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "git {args}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    /// Makes an empty commit on `HEAD`.
    pub(crate) fn commit(&self, message: &str) -> ObjectId {
        self.feed("commit --allow-empty --file=-", message.as_bytes());
        self.id("HEAD")
    }

    /// Packs a row of commits on `main`, each a message and the files it writes.
    pub(crate) fn import(&self, commits: impl Iterator<Item = (String, Vec<(String, String)>)>) {
        let mut stream = Vec::new();
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        for (time, (message, files)) in commits.enumerate() {
            let header =
                format!("commit refs/heads/main\ncommitter T <t@example.com> {time} +0000");
            write!(stream, "{header}\n{}", data(&message)).unwrap();
            for (path, content) in files {
                write!(stream, "M 644 inline {path}\n{}", data(&content)).unwrap();
            }
        }
        self.feed("-c fastimport.unpackLimit=0 fast-import --quiet", &stream);
    }

    pub(crate) fn id(&self, revision: &str) -> ObjectId {
        self.git(&format!("rev-parse {revision}")).parse().unwrap()
    }

    pub(crate) fn write(&self, path: &str, content: &str) {
        let file = self.root().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content).unwrap();
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(self.root());
        command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(args);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}
