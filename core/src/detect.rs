//! `dispat init --detect`: a first configuration, from the manifests and tags that are there.
//!
//! `members` finds the packages, `tags` the form of their past releases, and `recipes` knows how each
//! kind of package is built, published and looked up.

mod members;
mod recipes;
mod tags;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use members::Member;
use recipes::Shared;
use serde_json::{Map, Value, json};

use crate::compute::{detect_edges, reachable_tags};
use crate::config::Format;
use crate::context::Context;
use crate::manifest::{Fault, Folder};
use crate::reconcile::{Catalogue, Source};
use crate::version::Version;
use crate::workspace::{
    Dependency, DependencyKind, Package, PackageId, Repository, ScanDepth, Versioning, Workspace,
};

/// The group of the packages that have always had one version.
const GROUP: &str = "workspace";

/// A configuration for a repository.
#[derive(Debug, Clone)]
pub struct Detected {
    config: Value,
    /// Each package, and the tool that it is handled with.
    pub packages: Vec<(String, &'static str)>,
}

impl Detected {
    /// The content of the file.
    pub fn text(&self, format: Format) -> Result<String, Fault> {
        let unwritten = |error: &dyn std::fmt::Display| Fault::new(error.to_string());
        match format {
            Format::Json => Ok(format!("{:#}\n", self.config)),
            Format::Yaml => serde_yaml::to_string(&self.config).map_err(|error| unwritten(&error)),
            Format::Toml => toml::to_string(&self.config).map_err(|error| unwritten(&error)),
        }
    }
}

/// Looks at the repository at `root`. It changes nothing, and finds no package where it knows none.
pub async fn detect(context: Context<'_>, root: &Path) -> Result<Detected, Fault> {
    let folder = Folder { files: context.shell, root };
    let members = members::find(folder).await?;
    let mut workspace = workspace_of(root, &members);
    let (catalogue, sources) = Catalogue::load(context, &workspace, ScanDepth::Root).await;
    connect(&mut workspace, &catalogue, &sources);
    let known = reachable_tags(context, workspace.entry()).await?.unwrap_or_default();
    let formats = tags::formats(&members, &known);

    let (mut entries, mut initials, mut shared) = (Vec::new(), Map::new(), Shared::default());
    let mut included = BTreeSet::new();
    for ((id, package), (member, format)) in workspace.packages().zip(members.iter().zip(&formats))
    {
        let source =
            sources[id.0].iter().find(|it| it.document.path().ends_with(member.tool.manifest()));
        let mut entry = Map::from_iter([("path".to_owned(), json!(member.path()))]);
        if package.versioning == Versioning::None {
            entry.insert("versioning".into(), json!("none"));
        } else {
            let inherits = source.is_some_and(|it| it.document.manifest().inherits_version);
            let shares_tags = formats.iter().filter(|other| other.text == format.text).count() > 1;
            if inherits || shares_tags && !format.text.contains("{name}") {
                entry.insert("versionGroup".into(), json!(GROUP));
            }
            entry.insert("tagFormat".into(), json!(format.text));
            let version = source.and_then(|it| numbers_of(it.version.as_deref()?));
            let version = version.or_else(|| Some(Version::new(member.go_major()?, 0, 0)));
            initials.extend(
                version
                    .filter(|_| !format.is_used)
                    .map(|it| (member.name.clone(), json!(it.to_string()))),
            );
        }
        if !package.providers.is_empty() {
            entry.insert(
                "dependencies".into(),
                package.providers.iter().map(|it| edge(&workspace, it)).collect(),
            );
        }
        let files = recipes::shared_files(folder, member.tool).await;
        recipes::apply(member, &files, &mut entry, &mut shared);
        included.extend(files);
        entries.push(entry);
    }

    let mut config = hoist(&mut entries);
    let has_group = entries.iter().any(|entry| entry.contains_key("versionGroup"));
    let names = members.iter().map(|member| member.name.clone());
    let mut commit = json!({ "enabled": true, "push": true });
    if !included.is_empty() {
        commit["include"] = json!(included);
    }
    let hooks = Some(shared.before_commit).filter(|scripts| !scripts.is_empty());
    let hooks = hooks.map(|scripts| json!({ "beforeCommit": scripts }));
    let sections = [
        ("packages", names.zip(entries).collect()),
        ("versionGroups", json!(has_group.then(|| json!({ GROUP: { "versioning": "fixed" } })))),
        ("initials", json!(Some(initials).filter(|initials| !initials.is_empty()))),
        ("scripts", Value::Object(shared.scripts)),
        ("run", json!(hooks)),
        ("commit", commit),
    ];
    config.extend(
        sections.into_iter().filter(|(_, it)| !it.is_null()).map(|(key, it)| (key.into(), it)),
    );
    let packages = members.into_iter().map(|member| (member.name, member.tool.name())).collect();
    Ok(Detected { config: Value::Object(config), packages })
}

/// The numbers that a version of any ecosystem starts with, unless all are zero.
fn numbers_of(version: &str) -> Option<Version> {
    let numbers = version.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let mut numbers = numbers.split('.').map_while(|number| number.parse().ok());
    let [major, minor, patch] = [(); 3].map(|()| numbers.next().unwrap_or(0));
    Some(Version::new(major, minor, patch)).filter(|it| *it != Version::new(0, 0, 0))
}

/// A private package is never released, unless there are no others: then tags are all it wants.
fn workspace_of(root: &Path, members: &[Member]) -> Workspace {
    let has_public = members.iter().any(|member| !member.is_private);
    let package = |member: &Member| Package {
        versioning: if member.is_private && has_public {
            Versioning::None
        } else {
            Versioning::Independent
        },
        ..Package::new(member.name.as_str().into(), member.dir.clone())
    };
    Workspace {
        root: root.to_owned(),
        repositories: vec![Repository { root: root.to_owned(), ..Repository::default() }],
        packages: members.iter().map(package).collect(),
        ..Workspace::default()
    }
}

/// Adds the edges of the manifests, but for those that would close a cycle. The weakest come last.
fn connect(workspace: &mut Workspace, catalogue: &Catalogue, sources: &[Vec<Source>]) {
    let mut edges: Vec<(PackageId, Dependency)> = detect_edges(workspace, catalogue, sources);
    edges.sort_by_key(|(_, edge)| edge.kind == DependencyKind::Dev);
    for (consumer, edge) in edges {
        if !workspace.providers_of(edge.provider, |_| true).contains(&consumer) {
            workspace.packages[consumer.0].providers.push(edge);
        }
    }
}

fn edge(workspace: &Workspace, Dependency { provider, kind }: &Dependency) -> Value {
    let name = &workspace[*provider].name;
    if *kind == DependencyKind::Runtime {
        json!(name)
    } else {
        json!({ "provider": name, "kind": kind.as_str() })
    }
}

/// Takes out what all released packages say alike, for the root to say once.
fn hoist(entries: &mut [Map<String, Value>]) -> Map<String, Value> {
    let mut common = BTreeMap::new();
    for key in ["tagFormat", "flow", "autoVersion"] {
        let mut values =
            entries.iter().filter(|it| !it.contains_key("versioning")).map(|it| it.get(key));
        if let Some(Some(first)) = values.next()
            && values.all(|value| value == Some(first))
        {
            common.insert(key.to_owned(), first.clone());
        }
    }
    for entry in entries {
        entry.retain(|key, value| common.get(key) != Some(value));
    }
    common.into_iter().collect()
}
