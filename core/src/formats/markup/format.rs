//! Choosing between JSON, YAML and TOML.

use std::path::Path;

use serde_json::Value as Json;

use super::{FileError, Node, Result, json, toml, yaml};

/// A language that configurations and manifests are written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Strict JSON.
    Json,
    /// YAML, with anchors and `<<`.
    Yaml,
    /// TOML.
    Toml,
}

impl Format {
    /// The format called `json`, `yaml` or `toml`.
    pub fn parse(name: &str) -> Option<Self> {
        [Self::Json, Self::Yaml, Self::Toml].into_iter().find(|format| format.as_str() == name)
    }

    /// The name of the format, which is also its usual extension.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Yaml => "yaml",
            Self::Toml => "toml",
        }
    }

    /// The format that the extension of `path` names.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "yml" => Some(Self::Yaml),
            name => Self::parse(name),
        }
    }

    /// The format of a tool's file, which is YAML unless the extension names another.
    pub(crate) fn of_or_yaml(path: impl AsRef<Path>) -> Self {
        Self::of(path.as_ref()).unwrap_or(Self::Yaml)
    }

    pub(crate) fn read(self, text: &str) -> Result<Node> {
        match self {
            Self::Json => json::parse(text),
            Self::Yaml => yaml::parse(text),
            Self::Toml => toml::parse(text),
        }
    }

    /// `text` with this value for the key at the end of `keys`.
    pub(crate) fn set(self, text: &str, keys: &[&str], value: &Json) -> Result<String> {
        match self {
            Self::Json => json::set(text, keys, value),
            Self::Yaml => yaml::set(text, keys, value),
            Self::Toml => toml::set(text, keys, value),
        }
    }

    /// A new file that holds `value`.
    pub(crate) fn write(self, value: &Json) -> Result<String> {
        match self {
            Self::Json => Ok(format!("{value:#}\n")),
            Self::Yaml => Ok(yaml::document(value)),
            Self::Toml => toml_edit::ser::to_string_pretty(value).map_err(FileError::new),
        }
    }
}
