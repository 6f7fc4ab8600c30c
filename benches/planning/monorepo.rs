//! Makes up a monorepo and its history. The same shape gives the same commits.
//!
//! It is built to be hard on a planner. All packages share one folder, so most commits rewrite one
//! large tree. Three commits in ten name no scope, so their files must be compared. Some packages
//! are never touched again after their first release, so the whole history has to be read.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};

use fastrand::Rng;

const SOURCES: [&str; 4] = ["src/lib.js", "src/model.js", "src/view.js", "test/lib.js"];

/// The size of a monorepo.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Shape {
    pub(crate) packages: usize,
    pub(crate) commits: usize,
    /// How many of the commits come after the last release.
    pub(crate) pending: usize,
    /// Tells monorepos of one size apart.
    pub(crate) seed: u64,
}

/// Writes the input of `git fast-import`, and gives the number of packages that are due a release.
pub(crate) fn write(shape: Shape, out: impl Write) -> io::Result<usize> {
    let mut rng = Rng::with_seed(shape.seed);
    let packages = (0..shape.packages).map(|at| Package::draw(at, shape, &mut rng)).collect();
    let mut author = Author { out, rng, packages, commits: 0, head: 0, due: BTreeMap::new() };
    author.start()?;
    let last_release = shape.commits - shape.pending;
    while author.commits < last_release {
        let next = author.commits + author.rng.usize(10..=40);
        author.work_until(if next + 1 < last_release { next } else { last_release } - 1)?;
        author.release()?;
    }
    author.work_until(shape.commits)?;
    author.out.flush()?;
    Ok(author.due.len())
}

struct Package {
    name: String,
    providers: Vec<usize>,
    minor: usize,
    patch: usize,
    /// The last commit that may touch it.
    abandoned_at: usize,
}

impl Package {
    fn draw(at: usize, shape: Shape, rng: &mut Rng) -> Self {
        let mut providers: Vec<_> =
            (0..rng.usize(1..=4).min(at)).map(|_| rng.usize(..at)).collect();
        providers.sort_unstable();
        providers.dedup();
        let word: String = (0..rng.usize(4..=12)).map(|_| rng.lowercase()).collect();
        let abandoned_at = if at % 10 >= 7 { rng.usize(..shape.commits) } else { shape.commits };
        Self { name: format!("{word}-{at}"), providers, minor: 0, patch: 0, abandoned_at }
    }

    fn version(&self) -> String {
        format!("1.{}.{}", self.minor, self.patch)
    }

    fn file(&self, path: &str, content: String) -> File {
        (format!("packages/{}/{path}", self.name), content)
    }

    fn manifest(&self, all: &[Self]) -> File {
        let providers = self.providers.iter().map(|at| (all[*at].name.as_str(), "^1.0.0"));
        let manifest = serde_json::json!({
            "name": self.name,
            "version": self.version(),
            "type": "module",
            "main": "src/lib.js",
            "scripts": { "build": "tsc", "test": "node --test" },
            "dependencies": providers.chain([("left-pad", "^1.3.0")]).collect::<BTreeMap<_, _>>(),
        });
        self.file("package.json", format!("{manifest:#}\n"))
    }

    fn source(&self, path: &str, revision: usize) -> File {
        self.file(path, format!("export const id = '{}/{path}#{revision}';\n", self.name))
    }
}

/// A path and its content.
type File = (String, String);

struct Author<W> {
    out: W,
    rng: Rng,
    packages: Vec<Package>,
    /// How many commits there are. Each is known by its number, from 1.
    commits: usize,
    head: usize,
    /// The packages with unreleased work, and whether any of it is a feature.
    due: BTreeMap<usize, bool>,
}

impl<W: Write> Author<W> {
    fn start(&mut self) -> io::Result<()> {
        let mut config = String::from(
            "spaces:\n  all:\n    path: packages\n\
             commit: {enabled: true, push: true}\ngithub: {enabled: false}\ndependencies:\n",
        );
        let mut files = Vec::new();
        for package in &self.packages {
            let providers: Vec<_> =
                package.providers.iter().map(|at| self.packages[*at].name.as_str()).collect();
            if !providers.is_empty() {
                let _ = writeln!(config, "  {}: [{}]", package.name, providers.join(", "));
            }
            files.push(package.manifest(&self.packages));
            files.extend(SOURCES.map(|path| package.source(path, 0)));
        }
        files.push(("ignoring.yaml".into(), format!("ignore: ['*.md']\n{config}")));
        files.push(("dispat.yaml".into(), config));
        files.push(("discovering.yaml".into(), "discover: [npm]\n".into()));
        files.push(("package.json".into(), r#"{"workspaces": ["packages/*"]}"#.into()));
        files.push(("package-lock.json".into(), "{}".into()));
        self.head = self.commit("chore: start", &files, &[])?;
        (0..self.packages.len()).try_for_each(|package| self.tag(package))
    }

    fn work_until(&mut self, commits: usize) -> io::Result<()> {
        while self.commits < commits {
            let on_branch = self.rng.usize(1..=3);
            if self.rng.u8(..12) > 0 || self.commits + on_branch + 2 > commits {
                self.head = self.change(self.head, &mut Vec::new())?;
                continue;
            }
            let (mut branch, mut files) = (self.head, Vec::new());
            self.head = self.change(self.head, &mut Vec::new())?;
            for _ in 0..on_branch {
                branch = self.change(branch, &mut files)?;
            }
            self.head = self.commit("chore: merge a branch", &files, &[self.head, branch])?;
        }
        Ok(())
    }

    /// Commits some work on `parent`, and adds what it wrote to `files`.
    fn change(&mut self, parent: usize, files: &mut Vec<File>) -> io::Result<usize> {
        let kind = ["feat", "fix", "fix", "chore"][self.rng.usize(..4)];
        let is_scoped = self.rng.u8(..10) < 7;
        let (written, mut scope) = (files.len(), String::new());
        for _ in 0..if is_scoped { 1 } else { self.rng.usize(1..=3) } {
            let at = self.busy_package();
            let package = &self.packages[at];
            for _ in 0..self.rng.usize(1..=2) {
                files.push(package.source(SOURCES[self.rng.usize(..SOURCES.len())], self.commits));
            }
            if is_scoped {
                scope = format!("({})", package.name);
            }
            if kind != "chore" {
                *self.due.entry(at).or_default() |= kind == "feat";
            }
        }
        let message = format!("{kind}{scope}: make change number {}", self.commits);
        self.commit(&message, &files[written..], &[parent])
    }

    /// A package that is still worked on. Each tenfold range of ranks gets the same share of work.
    fn busy_package(&mut self) -> usize {
        loop {
            let rank = self.rng.usize(..self.packages.len());
            let is_picked = self.rng.usize(..=rank) == 0;
            if is_picked && self.packages[rank].abandoned_at >= self.commits {
                return rank;
            }
        }
    }

    fn release(&mut self) -> io::Result<()> {
        let due = std::mem::take(&mut self.due);
        let (mut message, mut files) = (String::from("chore(release): publish\n"), Vec::new());
        for (at, has_feature) in &due {
            let package = &mut self.packages[*at];
            (package.minor, package.patch) = if *has_feature {
                (package.minor + 1, 0)
            } else {
                (package.minor, package.patch + 1)
            };
            let _ = write!(message, "\n{}@{}", package.name, package.version());
            files.push(self.packages[*at].manifest(&self.packages));
        }
        self.head = self.commit(&message, &files, &[self.head])?;
        due.into_keys().try_for_each(|package| self.tag(package))
    }

    fn commit(&mut self, message: &str, files: &[File], parents: &[usize]) -> io::Result<usize> {
        self.commits += 1;
        let (mark, signature) = (self.commits, self.signature());
        write!(self.out, "commit refs/heads/main\nmark :{mark}\ncommitter {signature}\n")?;
        self.data(message)?;
        for (at, parent) in parents.iter().enumerate() {
            writeln!(self.out, "{} :{parent}", if at == 0 { "from" } else { "merge" })?;
        }
        for (path, content) in files {
            writeln!(self.out, "M 644 inline {path}")?;
            self.data(content)?;
        }
        Ok(mark)
    }

    fn tag(&mut self, package: usize) -> io::Result<()> {
        let package = &self.packages[package];
        let (name, signature) =
            (format!("{}@{}", package.name, package.version()), self.signature());
        write!(self.out, "tag {name}\nfrom :{}\ntagger {signature}\n", self.head)?;
        self.data(&format!("release {name}\n"))
    }

    fn data(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "data {}\n{text}", text.len())
    }

    fn signature(&self) -> String {
        format!(
            "Benchmark <benchmark@example.invalid> {} +0000",
            1_600_000_000 + self.commits * 600
        )
    }
}
