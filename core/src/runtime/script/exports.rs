//! The values that a script hands to later ones, by writing `NAME=value` to `$DISPAT_OUTPUT`.

use super::listing::MAX_VALUE_BYTES;
use crate::base::{Mask, PackageName, Variables, is_variable_name, key_of};
use crate::protocols::mail::Export;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, ScriptEvent};

/// Asks for a release on the forge. It is the one `DISPAT_` name that a script may export.
pub(crate) const FORGE_DIRECTIVE: &str = "DISPAT_EXPORT_GITHUB";

/// Exported values, in the order in which their names first came.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Exports(Vec<Export>);

/// A line that spoils the whole file. It may hold a secret, so it is not quoted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("DISPAT_OUTPUT line {line}: {problem}")]
pub(crate) struct InvalidExport {
    line: usize,
    problem: &'static str,
}

impl Exports {
    /// Reads the file that the script `source` wrote.
    pub(super) fn parse(file: &[u8], source: &str) -> Result<Self, InvalidExport> {
        let mut exports = Self::default();
        for (line, number) in file.split(|byte| *byte == b'\n').zip(1..) {
            if !line.trim_ascii().is_empty() {
                let (name, value) =
                    parse_line(line).map_err(|problem| InvalidExport { line: number, problem })?;
                let export =
                    Export { name: name.into(), value: value.into(), source: source.into() };
                exports.set(export);
            }
        }
        Ok(exports)
    }

    /// Takes up `newer`, whose values win.
    pub(crate) fn merge(&mut self, newer: &Self) {
        newer.0.iter().cloned().for_each(|export| self.set(export));
    }

    /// How many of these `earlier` does not have.
    pub(crate) fn count_beyond(&self, earlier: &Self) -> usize {
        self.0.iter().filter(|export| !earlier.0.contains(export)).count()
    }

    /// Takes up what another node has sent.
    pub(crate) fn receive(&mut self, context: Context<'_, ()>, exports: &[Export]) {
        for export in exports {
            context.mask.learn(&export.name, &export.value);
            self.set(export.clone());
        }
    }

    /// The values that may go into a mailbox. Each that holds a secret is reported, and left out.
    pub(crate) fn to_send(&self, context: Context<'_, ()>, place: Place<'_>) -> Vec<Export> {
        for name in self.secret_names(context.mask) {
            context.emit(place, Event::Script(ScriptEvent::ExportWithheld(name)));
        }
        self.without_secrets(context.mask)
    }

    /// The values that may go into a record.
    pub(crate) fn without_secrets(&self, mask: &Mask) -> Vec<Export> {
        self.0.iter().filter(|export| !holds_secret(export, mask)).cloned().collect()
    }

    /// The names of the values that hold a secret.
    pub(crate) fn secret_names(&self, mask: &Mask) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|export| holds_secret(export, mask)).map(|export| &export.name)
    }

    /// The commit that `package` wants its tags on, if it has named one.
    pub(crate) fn pin(&self, package: &PackageName) -> Option<&str> {
        let pin = self.get(&format!("PACKAGE_{}", key_of(package)));
        pin.map(str::trim).filter(|pin| !pin.is_empty())
    }

    /// The files of the release on the forge, if a script has asked for one.
    pub(crate) fn forge_assets(&self) -> Option<&str> {
        self.get(FORGE_DIRECTIVE)
    }

    /// The variables through which scripts see these values.
    pub(crate) fn variables(&self) -> Variables {
        let mut variables = Variables::new();
        let mut names = Vec::new();
        for Export { name, value, source } in &self.0 {
            if name == FORGE_DIRECTIVE {
                variables.insert(name.clone(), value.clone());
            } else {
                variables.insert(format!("DISPAT_OUTPUT_{name}"), value.clone());
                variables.insert(format!("DISPAT_OUTPUT_SOURCE_{name}"), source.clone());
                names.push(name.as_str());
            }
        }
        variables.insert("DISPAT_OUTPUTS".into(), names.join(" "));
        variables
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|export| (export.name.as_str(), export.value.as_str()))
    }

    fn get(&self, wanted: &str) -> Option<&str> {
        self.pairs().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    fn set(&mut self, export: Export) {
        match self.0.iter_mut().find(|known| known.name == export.name) {
            Some(known) => *known = export,
            None => self.0.push(export),
        }
    }
}

fn holds_secret(export: &Export, mask: &Mask) -> bool {
    mask.is_secret_variable(&export.name, &export.value)
}

fn parse_line(line: &[u8]) -> Result<(&str, &str), &'static str> {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    if line.len() > MAX_VALUE_BYTES {
        return Err("too long for an environment variable; export the path of a file instead");
    }
    let text = str::from_utf8(line).ok().filter(|text| !text.contains('\0'));
    let (name, value) = text.ok_or("not UTF-8 text")?.split_once('=').ok_or("want NAME=value")?;
    let name = name.strip_prefix("DISPAT_OUTPUT_").unwrap_or(name);
    if !is_variable_name(name) {
        return Err("a name is letters, digits and _, and does not start with a digit");
    }
    if name.starts_with("DISPAT_") && name != FORGE_DIRECTIVE {
        return Err("the DISPAT_ prefix is reserved; choose another name");
    }
    Ok((name, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(file: &str, source: &str) -> Exports {
        Exports::parse(file.as_bytes(), source).unwrap()
    }

    #[test]
    fn a_later_export_replaces_value_and_source_and_keeps_its_place() {
        let mut exports =
            parse("B= x=1 \r\n\n  \nDISPAT_OUTPUT_A=2\nDISPAT_EXPORT_GITHUB=", "ui:build");
        exports.merge(&parse("C=4\nA=3\n", "ui:publish"));
        insta::assert_debug_snapshot!(exports.variables(), @r#"
        {
            "DISPAT_EXPORT_GITHUB": "",
            "DISPAT_OUTPUTS": "B A C",
            "DISPAT_OUTPUT_A": "3",
            "DISPAT_OUTPUT_B": " x=1 ",
            "DISPAT_OUTPUT_C": "4",
            "DISPAT_OUTPUT_SOURCE_A": "ui:publish",
            "DISPAT_OUTPUT_SOURCE_B": "ui:build",
            "DISPAT_OUTPUT_SOURCE_C": "ui:publish",
        }
        "#);
    }

    #[test]
    fn one_bad_line_spoils_the_file_and_is_not_quoted() {
        let long = format!("A={}", "x".repeat(MAX_VALUE_BYTES));
        for bad in ["hunter2", "1A=hunter2", "=hunter2", "DISPAT_TAG=hunter2", "A=hunter2\0", &long]
        {
            let error =
                Exports::parse(format!("OK=1\n\n{bad}\n").as_bytes(), "").unwrap_err().to_string();
            assert!(
                error.starts_with("DISPAT_OUTPUT line 3: ") && !error.contains("hunter2"),
                "{error}"
            );
        }
    }

    #[test]
    fn only_a_package_of_that_key_is_pinned() {
        let exports = parse("PACKAGE__ACME_UI=abc123\nPACKAGE_API=\n", "");
        assert_eq!(exports.pin(&"@acme/ui".into()), Some("abc123"));
        assert_eq!(exports.pin(&"api".into()), None);
        assert_eq!(exports.pin(&"ui".into()), None);
    }
}
