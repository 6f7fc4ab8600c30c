//! Gradle: the literal values of `build.gradle`, `gradle.properties` and the version catalog.

use super::Format;
use super::tokens::Token::{self, Mark, Text, Word};
use super::tokens::{Comments, literal, sole_literal, tokens};
use crate::formats::manifest::{Declaration, Manifest, Role, VersionSource};
use crate::formats::markup::{Member, Node, Quoting, Result, ValueSpan, toml};
use crate::formats::range::Syntax;
use crate::model::workspace::DependencyKind::{self, Dev, Peer, Runtime};

pub(super) const SCRIPT: Format = Format {
    syntax: Syntax::Maven,
    keeps_kinds_apart: false,
    workspace_files: &["gradle.properties", "gradle/libs.versions.toml"],
    ..Format::new(
        "gradle",
        "gradle-build",
        |file| matches!(file, "build.gradle" | "build.gradle.kts"),
        |path, text| Ok(script(path, text)),
    )
};

pub(super) const PROPERTIES: Format = Format::new(
    "gradle",
    "gradle-properties",
    |file| file == "gradle.properties",
    |_, text| Ok(properties(text)),
);

pub(super) const CATALOG: Format = Format {
    syntax: Syntax::Maven,
    keeps_kinds_apart: false,
    ..Format::new("gradle", "gradle-catalog", |file| file == "libs.versions.toml", catalog)
};

/// The blocks in which `version` and `group` are the project's own.
const OWN_BLOCKS: [&str; 3] = ["allprojects", "android", "defaultConfig"];

fn script(path: &str, text: &str) -> Manifest {
    let tokens = tokens(text, Comments::Slashes);
    let mut manifest = Manifest { is_partial: true, ..Manifest::default() };
    let mut group = None;
    let mut blocks = Vec::new();
    for statement in tokens.split_inclusive(|it| matches!(it, Mark('\n' | ';' | '{' | '}'))) {
        let is_own = blocks.iter().all(|block| OWN_BLOCKS.contains(block));
        let value = |rest: &[Token<'_>]| {
            sole_literal(text, rest.strip_prefix(&[Mark('=')]).unwrap_or(rest))
        };
        match statement.strip_prefix(&[Word("project"), Mark('.')]).unwrap_or(statement) {
            [Word("group"), rest @ ..] if is_own => group = value(rest),
            [Word("version" | "versionName"), rest @ ..] if is_own => match value(rest) {
                Some(span) => manifest.version_spans.push(span),
                None => manifest.version_source = VersionSource::Computed,
            },
            [Word(configuration), arguments @ ..] if blocks.last() == Some(&"dependencies") => {
                manifest.entries.extend(dependency(text, kind_of(configuration), arguments));
            }
            _ => {}
        }
        match statement {
            [Word(name), Mark('{')] => blocks.push(*name),
            [.., Mark('{')] => blocks.push(""),
            [.., Mark('}')] => drop(blocks.pop()),
            _ => {}
        }
    }
    manifest.version = manifest.version_spans.first().map(|span| span.text.clone());
    manifest.inherits_version = manifest.version.is_none();
    // A project is named after its folder.
    manifest.name = path.rsplit('/').nth(1).map(|folder| match group {
        Some(group) => format!("{}:{folder}", group.text),
        None => folder.to_owned(),
    });
    manifest
}

fn kind_of(configuration: &str) -> DependencyKind {
    match configuration {
        _ if configuration.to_lowercase().contains("test") => Dev,
        "compileOnly" | "compileOnlyApi" => Peer,
        _ => Runtime,
    }
}

/// `"group:name:version"`, the same by names, `project(":name")` or an alias of the catalog, such as `libs.acme.core`.
fn dependency(text: &str, kind: DependencyKind, arguments: &[Token<'_>]) -> Option<Declaration> {
    let is_wrapping =
        |it: &&Token<'_>| matches!(it, Mark('(') | Word("platform" | "enforcedPlatform"));
    match &arguments[arguments.iter().take_while(is_wrapping).count()..] {
        [Word("project"), Mark('('), Text(path), ..] => Some(Declaration::new(kind, path)),
        [Word("libs"), rest @ ..] => {
            let parts = rest.chunks(2).map_while(|pair| match pair {
                [Mark('.'), Word(part)] => Some(*part),
                _ => None,
            });
            let alias = alias(&parts.collect::<Vec<_>>().join("."));
            Some(Declaration { role: Role::Inherited, ..Declaration::new(kind, &alias) })
        }
        named @ [Word("group" | "name" | "version"), Mark(':' | '='), ..] => {
            let value = |key| {
                named.windows(3).find_map(|window| match window {
                    [Word(own), Mark(':' | '='), Text(value)] if *own == key => Some(*value),
                    _ => None,
                })
            };
            let entry = Declaration::new(kind, &format!("{}:{}", value("group")?, value("name")?));
            // A version that is no string is an expression, which the build fills in.
            let range =
                value("version").unwrap_or(if named.contains(&Word("version")) { "$" } else { "" });
            let span = value("version").and_then(|version| literal(text, version));
            Some(Declaration { range: range.into(), span, ..entry })
        }
        [Text(coordinates), ..] => {
            let (name, version) = split(coordinates)?;
            let entry = Declaration { range: version.into(), ..Declaration::new(kind, name) };
            Some(entry.with_span(literal(text, version).filter(|_| !version.is_empty())))
        }
        _ => None,
    }
}

/// `group:name`, and the version if `coordinates` have one.
fn split(coordinates: &str) -> Option<(&str, &str)> {
    let mut colons = coordinates.match_indices(':').map(|(at, _)| at);
    colons.next()?;
    let Some(end) = colons.next() else { return Some((coordinates, &coordinates[..0])) };
    Some((&coordinates[..end], coordinates[end + 1..].split([':', '@']).next()?))
}

/// The spelling that a catalog's key shares with the scripts that use it.
fn alias(key: &str) -> String {
    key.replace(['-', '_'], ".")
}

fn properties(text: &str) -> Manifest {
    let pairs = text.lines().filter_map(|line| line.split_once(['=', ':']));
    let mut versions = pairs.filter(|(key, _)| matches!(key.trim(), "version" | "VERSION_NAME"));
    let span =
        versions.next_back().map(|(_, it)| ValueSpan::of_slice(text, it.trim(), Quoting::None));
    Manifest {
        is_workspace: span.is_some(),
        shared_version: span.clone(),
        ..Manifest::versioned(span)
    }
}

fn catalog(_: &str, text: &str) -> Result<Manifest> {
    let top = toml::parse(text)?;
    let libraries =
        top["libraries"].members().iter().filter_map(|it| library(&top["versions"], it));
    let libraries: Vec<_> = libraries.collect();
    // A version that libraries of several groups refer to cannot follow any one of them.
    let own = |entry: &Declaration| {
        let is_foreign = |other: &Declaration| {
            other.span == entry.span && other.name.split(':').next() != entry.name.split(':').next()
        };
        let span = entry.span.clone().filter(|_| !libraries.iter().any(is_foreign));
        Declaration { span, ..entry.clone() }
    };
    Ok(Manifest {
        is_workspace: true,
        entries: libraries.iter().map(own).collect(),
        ..Manifest::default()
    })
}

fn library(versions: &Node, Member { key, node, .. }: &Member) -> Option<Declaration> {
    let entry = if let Some(coordinates) = node.text() {
        let (name, version) = split(coordinates)?;
        let span = node
            .value_span()
            .filter(|_| !version.is_empty())
            .and_then(|it| it.part(name.len() + 1..coordinates.len()));
        Declaration::new(Runtime, name).with_span(span.filter(|it| it.text == version))
    } else {
        let parts = || Some(format!("{}:{}", node["group"].text()?, node["name"].text()?));
        let name = node["module"].text().map(String::from).or_else(parts)?;
        let version = node["version"]["ref"].text().map_or(&node["version"], |it| &versions[it]);
        Declaration::new(Runtime, &name).with_span(version.value_span().cloned())
    };
    Some(Declaration { key: alias(key), role: Role::Shared, ..entry })
}
