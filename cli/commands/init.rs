//! `dispat init`: a first configuration file.

use std::io::ErrorKind;
use std::path::Path;

use dispat_adapters::atomic_file;
use dispat_core::config::{CONFIG_NAMES, Format, starter};

use crate::arguments::InitArgs;
use crate::failure::{Exit, Failure};
use crate::log::{self, Stream};

pub(super) fn run(root: &Path, args: &InitArgs) -> Result<Exit, Failure> {
    let failure = |cause: String| Failure::new("init failed", cause).on_stderr();
    let Some(format) = Format::parse(&args.format) else {
        let cause = format!("unknown config format {:?}", args.format);
        return Err(failure(cause).hint("choose json, yaml or toml"));
    };
    if !root.join(".git").exists() {
        let cause = format!("{} is not a git repository root (no .git)", root.display());
        return Err(failure(cause).hint("run it at the top of a clone, or run `git init` first"));
    }
    let name = format!("dispat.{}", format.as_str());
    atomic_file::create_new(&root.join(&name), starter(format).as_bytes()).map_err(|error| {
        failure(match error.kind() {
            ErrorKind::AlreadyExists => format!("{name} already exists, not overwriting"),
            _ => format!("cannot write {name}: {error}"),
        })
    })?;

    let present: Vec<_> =
        CONFIG_NAMES.into_iter().filter(|name| root.join(name).exists()).collect();
    if let [read, ignored @ ..] = &present[..]
        && !ignored.is_empty()
    {
        log::set_stream(Stream::Stderr);
        let ignored = log::list(ignored);
        tracing::warn!(read, ignored, "the folder has several configuration files; keep one");
    }
    super::print(Stream::Stdout, &format!("created {name}\n"))
}
