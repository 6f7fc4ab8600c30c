//! One manifest file, and the edits that it takes.
//!
//! An edit is kept only if the new text parses and says what was asked for. So no value can break
//! out of its place, whatever it holds, and an edit that fails leaves the document as it was.

use std::fmt;

use super::formats::{self, Format, is_placeholder};
use super::{Declaration, Link, Manifest, Role, VersionSource};
use crate::base::{RepoPath, Version, last_segment};
use crate::formats::markup::{self, FileError, Result, ValueSpan, fill};
use crate::formats::range::Syntax;
use crate::formats::text::{Decoded, Encoding, decode};
use crate::model::workspace::{DependencyKind, RangePolicy};

/// What an edit did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It changed the file.
    Applied,
    /// Its target has no literal to overwrite.
    Skipped,
    /// The file does not have its target.
    Missing,
    /// The file was already right.
    Unchanged,
}

/// A manifest with its text.
#[derive(Clone)]
pub struct Document {
    /// What its errors call it. It ends in the name of the file.
    path: String,
    format: &'static Format,
    encoding: Encoding,
    text: String,
    manifest: Manifest,
    is_changed: bool,
}

impl Document {
    /// Whether a file at `path` would be a manifest.
    pub fn recognises(path: &str) -> bool {
        formats::of(last_segment(path)).is_some_and(|format| format.is_scanned)
    }

    /// Reads `bytes` in the format that the name of the file calls for.
    ///
    /// ```
    /// # use dispat_core::formats::manifest::Document;
    /// let mut document = Document::parse("ui/package.json", br#"{ "version" : "1.4.2" }"#)?;
    /// document.set_version("1.5.0")?;
    /// assert_eq!(document.bytes(), br#"{ "version" : "1.5.0" }"#);
    /// # Ok::<(), dispat_core::formats::manifest::FileError>(())
    /// ```
    pub fn parse(path: &str, bytes: &[u8]) -> Result<Self> {
        let format = Self::format_of(path)?;
        let Decoded { text, encoding } =
            decode(bytes).map_err(|error| FileError::new(error).of(path))?;
        let explain = |error: FileError| error.explained(markup::Format::of(path.as_ref()), &text);
        let manifest = (format.read)(path, &text).map_err(|error| explain(error).of(path))?;
        Ok(Self { path: path.to_owned(), format, encoding, text, manifest, is_changed: false })
    }

    /// Refuses a `path` whose name is that of no known manifest.
    pub(crate) fn check_name(path: &str) -> Result<()> {
        Self::format_of(path).map(drop)
    }

    fn format_of(path: &str) -> Result<&'static Format> {
        formats::of(last_segment(path))
            .ok_or_else(|| FileError::new("no writer for this manifest").of(path))
    }

    /// Its path, as it was given.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The folder that holds it.
    pub fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    /// The family of tools that it is for, such as `python`.
    pub fn ecosystem(&self) -> &'static str {
        self.format.ecosystem
    }

    /// Its format, such as `pyproject`.
    pub fn format(&self) -> &'static str {
        self.format.name
    }

    /// What it states now.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Whether an edit has been applied.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// The file as it is now, in its own encoding.
    pub fn bytes(&self) -> Vec<u8> {
        self.encoding.encode(&self.text)
    }

    pub(crate) fn range(&self, policy: &RangePolicy, version: &Version) -> String {
        self.syntax().render(policy, version)
    }

    pub(crate) fn syntax(&self) -> Syntax {
        self.format.syntax
    }

    pub(crate) fn is_edge(&self, declaration: &Declaration) -> bool {
        declaration.role != Role::Shared && (self.format.is_edge)(declaration)
    }

    pub(crate) fn is_same_name(&self, one: &str, other: &str) -> bool {
        self.format.is_same_name(one, other)
    }

    /// For each file that it may inherit from, the places where that may be, nearest first.
    pub(crate) fn workspace_paths(&self) -> Vec<Vec<String>> {
        let folder = RepoPath::from(self.folder());
        let places = |name: &&str| {
            let paths = folder.ancestors().map(|above| above.join(name).to_string());
            paths.filter(|path| *path != self.path).collect()
        };
        let inherits = self.manifest.inherits_version
            || self.manifest.entries.iter().any(|it| it.role == Role::Inherited);
        // A crate belongs to its workspace even if it takes nothing from there.
        let files = self
            .format
            .workspace_files
            .iter()
            .filter(|_| inherits || self.syntax() == Syntax::Cargo);
        files.map(places).collect()
    }

    /// The files that may hold its version in its place, likeliest first.
    pub(crate) fn version_paths(&self) -> Vec<RepoPath> {
        let VersionSource::Files(files) = &self.manifest.version_source else { return Vec::new() };
        files.iter().filter_map(|file| RepoPath::from(self.folder()).resolve(file)).collect()
    }

    /// Sets its own version. Where the format has a build number, that stays unless `version` has one.
    pub fn set_version(&mut self, version: &str) -> Result<Effect> {
        if let Some((version, build)) = version.split_once('+')
            && self.format.set_build.is_some()
        {
            let effect = self.set_version(version)?;
            return Ok(if self.set_build(build)? { Effect::Applied } else { effect });
        }
        self.write(version, |manifest| manifest.version_spans.iter().collect())
    }

    /// Sets the version that the members of this workspace inherit.
    pub(crate) fn set_shared_version(&mut self, version: &str) -> Result<Effect> {
        self.write(version, |manifest| manifest.shared_version.iter().collect())
    }

    /// Sets the range of each declaration of `name` under `kind`.
    pub(crate) fn set_range(
        &mut self,
        kind: DependencyKind,
        name: &str,
        range: &str,
    ) -> Result<Effect> {
        let format = self.format;
        self.set_ranges(range, |entry| {
            (entry.kind == kind || !format.keeps_kinds_apart)
                && format.is_same_name(&entry.name, name)
        })
    }

    /// Sets the range of the entries that are `chosen` now.
    pub(crate) fn set_ranges(
        &mut self,
        range: &str,
        chosen: impl Fn(&Declaration) -> bool,
    ) -> Result<Effect> {
        let entries = self.manifest.entries.iter().enumerate().filter(|(_, entry)| chosen(entry));
        let chosen: Vec<_> = entries.map(|(at, entry)| (at, entry.name.clone())).collect();
        if chosen.is_empty() {
            return Ok(Effect::Missing);
        }
        self.write(range, |manifest| {
            let same = |(at, name): &(usize, String)| {
                manifest.entries.get(*at).filter(|it| it.name == *name)
            };
            chosen.iter().filter_map(same).filter_map(|entry| entry.span.as_ref()).collect()
        })
    }

    /// Sets the build number, and says whether that changed anything.
    pub fn set_build(&mut self, build: &str) -> Result<bool> {
        let Some(set_build) = self.format.set_build else {
            let cause = format!("the {} format has no build number", self.format());
            return Err(FileError::new(cause).of(&self.path));
        };
        let text = set_build(&self.text, build).map_err(|error| error.of(&self.path))?;
        let is_new = text != self.text;
        if is_new {
            self.accept(text, build, |manifest| manifest.build.as_deref() == Some(build))?;
        }
        Ok(is_new)
    }

    /// Redirects `name` to the folder `path`.
    pub fn link(&mut self, name: &str, path: &str) -> Result<Effect> {
        let format = self.format;
        let Some(linker) = format.linker else { return Ok(Effect::Skipped) };
        let is_named = |link: &&Link| format.is_same_name(&link.name, name);
        let spans: Vec<_> = self.manifest.links.iter().filter(is_named).collect();
        let text = if spans.is_empty() {
            linker.add(&self.text, name, path).map_err(|error| error.of(&self.path))?
        } else if spans.iter().all(|link| link.path == path) {
            return Ok(Effect::Unchanged);
        } else {
            let spans: Option<Vec<_>> = spans.iter().map(|link| link.span.as_ref()).collect();
            spans.map(|spans| fill(&self.text, spans, path))
        };
        let Some(text) = text else { return Ok(Effect::Skipped) };
        self.accept(text, path, |manifest| {
            manifest.links.iter().find(is_named).is_some_and(|link| link.path == path)
        })?;
        Ok(Effect::Applied)
    }

    /// Removes every link of `name`.
    pub fn unlink(&mut self, name: &str) -> Result<Effect> {
        let format = self.format;
        let Some(linker) = format.linker else { return Ok(Effect::Skipped) };
        let is_named = |link: &&Link| format.is_same_name(&link.name, name);
        let mut effect = Effect::Missing;
        while let Some(link) = self.manifest.links.iter().find(is_named) {
            let text =
                linker.remove(&self.text, &link.name).map_err(|error| error.of(&self.path))?;
            let left = self.manifest.links.len() - 1;
            self.accept(text, name, |manifest| manifest.links.len() == left)?;
            effect = Effect::Applied;
        }
        Ok(effect)
    }

    fn write(
        &mut self,
        value: &str,
        spans: impl Fn(&Manifest) -> Vec<&ValueSpan>,
    ) -> Result<Effect> {
        let (stale, right): (Vec<_>, Vec<_>) = (spans(&self.manifest).into_iter())
            .filter(|span| span.text == value || !is_placeholder(&span.text))
            .partition(|span| span.text != value);
        if stale.is_empty() {
            return Ok(if right.is_empty() { Effect::Skipped } else { Effect::Unchanged });
        }
        (self.format.check)(value).map_err(|error| error.of(&self.path))?;
        let count = stale.len() + right.len();
        self.accept(fill(&self.text, stale, value), value, |manifest| {
            spans(manifest).iter().filter(|it| it.text == value).count() == count
        })?;
        Ok(Effect::Applied)
    }

    fn accept(
        &mut self,
        text: String,
        value: &str,
        is_right: impl Fn(&Manifest) -> bool,
    ) -> Result<()> {
        let cause = match (self.format.read)(&self.path, &text) {
            Ok(manifest) if is_right(&manifest) && !value.contains(char::is_control) => {
                (self.text, self.manifest, self.is_changed) = (text, manifest, true);
                return Ok(());
            }
            Ok(_) => "it would be read as something else".to_owned(),
            Err(error) => format!("the result would not parse ({error})"),
        };
        Err(FileError::new(format_args!("refusing to write {value:?}: {cause}")).of(&self.path))
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Document").field(&self.path).field(&self.manifest).finish()
    }
}
