//! `setup.cfg`, of setuptools.

use super::{Format, pep508, version_file};
use crate::formats::manifest::{Manifest, VersionSource};
use crate::formats::markup::{Quoting, ValueSpan};
use crate::formats::range::Syntax;
use crate::model::workspace::DependencyKind::{Optional, Runtime};

pub(super) const FORMAT: Format = Format {
    syntax: Syntax::Python,
    canonical: pep508::canonical,
    ..Format::new("python", "setup-cfg", |file| file == "setup.cfg", |_, text| Ok(read(text)))
};

fn read(text: &str) -> Manifest {
    let mut manifest = Manifest::default();
    for (section, key, value) in values(text) {
        let span = ValueSpan::of_slice(text, value, Quoting::None);
        match (section, key, value.split_once(':')) {
            ("metadata", "name", _) => manifest.name = Some(pep508::canonical(value)),
            ("metadata", "version", Some(("attr", attribute))) => {
                manifest.version_source =
                    VersionSource::Files(version_file::of_attribute(attribute));
            }
            ("metadata", "version", Some(("file", file))) => {
                manifest.version_source = VersionSource::Files(vec![file.trim().into()]);
            }
            ("metadata", "version", _) => {
                manifest.version = Some(value.into());
                manifest.version_spans = vec![span];
            }
            ("options", "install_requires", Some(("file", _))) => manifest.is_partial = true,
            ("options", "install_requires", _) => {
                manifest.entries.extend(pep508::declaration(Runtime, value, Some(&span)));
            }
            ("options.extras_require", ..) => {
                manifest.entries.extend(pep508::declaration(Optional, value, Some(&span)));
            }
            _ => {}
        }
    }
    manifest
}

/// Each line of each value, with its section and its key. An indented line continues a value.
fn values(text: &str) -> Vec<(&str, &str, &str)> {
    let mut found = Vec::new();
    let mut section = "";
    let mut key = "";
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let mut value = line.split(" #").next().unwrap_or(line);
        if let Some(header) = line.strip_prefix('[') {
            (section, key, value) = (header.split(']').next().unwrap_or_default(), "", "");
        } else if !line.is_empty() && !line.starts_with(char::is_whitespace) {
            (key, value) = value.split_once(['=', ':']).unwrap_or_default();
        }
        if !value.trim().is_empty() {
            found.push((section, key.trim(), value.trim()));
        }
    }
    found
}
