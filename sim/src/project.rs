//! The monorepo that the simulated runs release.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use dispat_core::base::{RepoPath, TagName};
use dispat_core::model::tag_format::TagFormat;
use dispat_core::model::workspace::{
    self, CommitMode, CommitSettings, Concurrency, Dependency, DependencyKind, Fleet, FlowKey,
    KeyRule, LockRule, OnUnknown, PackageId, Relation, Repository, RepositoryId, RunHook, Sequence,
    SharedNumbers, Space, Versioning, Workspace,
};

/// What a build leaves in its package's folder, in a pool.
pub(crate) const OUTPUT: &str = "dist/out";

/// Whether git ignores `file`.
pub(crate) fn is_ignored(file: &RepoPath) -> bool {
    file.as_str().starts_with("packages/") && file.as_str().ends_with(OUTPUT)
}

/// A file outside all packages that every build reads.
pub(crate) fn build_script() -> RepoPath {
    RepoPath::new("build.sh")
}

/// A package of the project.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Package(pub(crate) usize);

const NAMES: [&str; Package::MAX] = ["core", "ui", "app", "docs"];

impl Package {
    pub(crate) const MAX: usize = 4;
    pub(crate) const CORE: Self = Self(0);
    pub(crate) const UI: Self = Self(1);

    pub(crate) fn named(name: &str) -> Option<Self> {
        NAMES.iter().position(|known| *known == name).map(Self)
    }

    /// The version that is out before the first run starts.
    pub(crate) fn first_release(self) -> TagName {
        TagName::new(format!("{self}@1.0.0"))
    }

    /// The file that each change of the package rewrites.
    pub(crate) fn source_file(self) -> RepoPath {
        RepoPath::new(format!("packages/{self}/source"))
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(NAMES[self.0])
    }
}

/// A commit that calls for a release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Change {
    pub(crate) package: Package,
    /// Whether it calls for one of the package's direct consumers too.
    pub(crate) propagates: bool,
}

impl Change {
    pub(crate) fn message(self) -> String {
        format!("feat({}){}: more", self.package, if self.propagates { "^" } else { "" })
    }
}

/// The packages, what is unreleased in them, and the configuration.
#[derive(Debug, Clone)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent of each other")]
pub(crate) struct Project {
    /// The providers of each package. They come before it.
    pub(crate) providers: Vec<Vec<Package>>,
    pub(crate) changes: Vec<Change>,
    pub(crate) commit: CommitSettings,
    /// How many builds, and how many publications, a run has going at once.
    pub(crate) slots: usize,
    pub(crate) relation: Relation,
    pub(crate) reverts_on_fail: bool,
    /// Whether hooks stand around the publications and the records.
    pub(crate) has_hooks: bool,
    /// Whether the builds run under a named lock.
    pub(crate) guards_builds: bool,
    /// Whether the packages are one fixed group, whose tags are `v<version>`.
    pub(crate) shares_tag: bool,
    pub(crate) when_unknown: WhenUnknown,
}

/// What is configured for a publication whose outcome is not known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WhenUnknown {
    /// Nothing.
    Default,
    /// `state.onUnknown: publish`
    PublishAgain,
    /// `flow.verifyPublish`
    Verify,
    /// `state.onUnknown: refuse`
    Refuse,
}

impl Project {
    /// `length` packages that each consume the one before, and are all due for a release.
    pub(crate) fn chain(length: usize) -> Self {
        let packages = || (0..length).map(Package);
        let changes = packages().step_by(2).map(|package| Change { package, propagates: true });
        let before = |package: Package| Vec::from_iter(package.0.checked_sub(1).map(Package));
        Self {
            providers: packages().map(before).collect(),
            changes: changes.collect(),
            commit: CommitSettings {
                mode: CommitMode::CommitAndPush,
                replaces_remote_releases: true,
                ..CommitSettings::default()
            },
            slots: 2,
            relation: Relation::default(),
            reverts_on_fail: false,
            has_hooks: false,
            guards_builds: false,
            shares_tag: false,
            when_unknown: WhenUnknown::Default,
        }
    }

    /// `size` packages that have nothing to do with each other, and are all due.
    pub(crate) fn apart(size: usize) -> Self {
        let changes = (0..size).map(|at| Change { package: Package(at), propagates: false });
        Self { providers: vec![Vec::new(); size], changes: changes.collect(), ..Self::chain(size) }
    }

    pub(crate) fn packages(&self) -> impl Iterator<Item = Package> + use<> {
        (0..self.providers.len()).map(Package)
    }

    pub(crate) fn consumes(&self, consumer: Package, provider: Package) -> bool {
        self.providers[consumer.0].contains(&provider)
    }

    /// The packages that must be published for `change`.
    pub(crate) fn owed_for(&self, change: Change) -> impl Iterator<Item = Package> {
        self.packages().filter(move |&package| {
            package == change.package || change.propagates && self.consumes(package, change.package)
        })
    }

    /// The tag of `version`, which is spelt `<package>@<version>`.
    pub(crate) fn tag_of(&self, version: &TagName) -> TagName {
        match version.as_str().split_once('@') {
            Some((_, numbers)) if self.shares_tag => TagName::new(format!("v{numbers}")),
            _ => version.clone(),
        }
    }

    /// The versions that `tag` says are released.
    pub(crate) fn versions_under(&self, tag: &TagName) -> Vec<TagName> {
        match tag.as_str().strip_prefix('v') {
            Some(numbers) if self.shares_tag => {
                self.packages().map(|it| TagName::new(format!("{it}@{numbers}"))).collect()
            }
            _ => vec![tag.clone()],
        }
    }

    /// The project as its configuration would resolve.
    pub(crate) fn workspace(&self) -> Workspace {
        let commit = self.commit.clone();
        let repository = Repository { root: "/repo".into(), commit, ..Repository::default() };
        let space =
            Space { name: "packages".into(), paths: vec!["packages".into()], ..Space::default() };
        let mut workspace = Workspace {
            root: "/repo".into(),
            repositories: vec![repository],
            spaces: vec![space],
            packages: self.packages().map(|package| self.configure(package)).collect(),
            ..Workspace::default()
        };
        workspace.run.budget = Concurrency { build: self.slots, publish: self.slots };
        workspace.run.hooks = self.hooks([RunHook::BeforeAll, RunHook::BeforePush]).collect();
        match self.when_unknown {
            WhenUnknown::Refuse => workspace.run.state.on_unknown = OnUnknown::Refuse,
            WhenUnknown::PublishAgain => workspace.run.state.on_unknown = OnUnknown::Publish,
            WhenUnknown::Default | WhenUnknown::Verify => {}
        }
        if self.shares_tag {
            workspace.packages.iter_mut().for_each(join_the_group);
        }
        workspace
    }

    /// The part of `whole` that lies in `members`, where each package has a repository of its own.
    pub(crate) fn fleet(whole: &Workspace, members: &[usize]) -> Workspace {
        let repository = |number: &usize| {
            let mut own = Repository { name: NAMES[*number].into(), ..whole.entry().clone() };
            own.commit.remote = NAMES[*number].into();
            own
        };
        let package = |(at, number): (usize, &usize)| workspace::Package {
            repository: RepositoryId(at),
            ..whole.packages[*number].clone()
        };
        Workspace {
            repositories: members.iter().map(repository).collect(),
            packages: members.iter().enumerate().map(package).collect(),
            fleet: Some(Fleet::default()),
            ..whole.clone()
        }
    }

    fn hooks<P, const N: usize>(&self, places: [P; N]) -> impl Iterator<Item = (P, Sequence)> {
        places.into_iter().filter(|_| self.has_hooks).map(|place| (place, vec!["exit 0".into()]))
    }

    fn configure(&self, package: Package) -> workspace::Package {
        let edge = |provider: &Package| Dependency {
            provider: PackageId(provider.0),
            kind: DependencyKind::Runtime,
        };
        let scripts = [FlowKey::Build, FlowKey::Publish].map(|it| (it, vec![it.key().to_owned()]));
        let verify = (self.when_unknown == WhenUnknown::Verify)
            .then(|| (FlowKey::VerifyPublish, vec!["verify".into()]));
        let guarded = |(key, commands)| {
            let lock =
                (self.guards_builds && key == FlowKey::Build).then(|| Arc::new(build_lock()));
            (key, commands, Vec::from_iter(lock))
        };
        let hooked =
            [FlowKey::Login, FlowKey::BeforePublish, FlowKey::PostPublish, FlowKey::OnFail];
        let hooks = self.hooks(hooked);
        let folder = RepoPath::new(format!("packages/{package}"));
        workspace::Package {
            providers: self.providers[package.0].iter().map(edge).collect(),
            flow: scripts.into_iter().chain(hooks).chain(verify).map(guarded).collect(),
            relation: self.relation,
            revert_on_fail: self.reverts_on_fail,
            ..workspace::Package::new(NAMES[package.0].into(), folder)
        }
    }
}

fn join_the_group(package: &mut workspace::Package) {
    let Ok(format) = TagFormat::parse("v{version}") else { unreachable!("that is a format") };
    package.tags = format.for_package(&package.name);
    package.versioning =
        Versioning::Shared { group: "all".into(), numbers: SharedNumbers::All, is_sparse: false };
}

fn build_lock() -> LockRule {
    LockRule {
        name: "builder".into(),
        scripts: vec!["build".into()],
        key: KeyRule::Parts(vec!["builder".into()]),
        ttl: LockRule::TTL,
        wait: Duration::ZERO,
        on_conflict: None,
    }
}
