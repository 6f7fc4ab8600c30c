//! `dispat init`: a first configuration file.

use std::fmt::{Display, Write};
use std::io::ErrorKind;

use dispat_adapters::atomic_file;
use dispat_adapters::config_files::DiskFiles;
use dispat_core::commands::setup::detect::{DetectedPackage, detect};
use dispat_core::config::{CONFIG_NAMES, Format, starter};

use crate::arguments::InitArgs;
use crate::failure::{Exit, Failure, Result};
use crate::log::{self, Stream};
use crate::machine::Machine;
use crate::process::Process;
use crate::report;

fn failure(cause: impl Display) -> Failure {
    Failure::new("init failed", cause).on_stderr()
}

pub(super) fn run(process: &Process, args: &InitArgs) -> Result<Exit> {
    let root = &process.folder;
    let Some(format) = Format::parse(&args.format) else {
        let cause = format!("unknown config format {:?}", args.format);
        return Err(failure(cause).hint("choose json, yaml or toml"));
    };
    if !root.join(".git").exists() {
        let cause = format!("{} is not a git repository root (no .git)", root.display());
        return Err(failure(cause).hint("run it at the top of a clone, or run `git init` first"));
    }
    let name = format!("dispat.{}", format.as_str());
    let present = || CONFIG_NAMES.into_iter().filter(|name| root.join(name).exists());
    let (text, account) = if args.detect {
        // Its scripts publish, so it must not come to be read in place of the user's own.
        if let Some(existing) = present().next() {
            let cause = format!("{existing} already exists, not overwriting");
            return Err(failure(cause).hint("move it away, and compare the two afterwards"));
        }
        process.block_on(detected(process, format))?
    } else {
        (starter(format).into(), String::new())
    };
    atomic_file::create_new(&root.join(&name), text.as_bytes()).map_err(|error| {
        failure(match error.kind() {
            ErrorKind::AlreadyExists => format!("{name} already exists, not overwriting"),
            _ => format!("cannot write {name}: {error}"),
        })
    })?;

    let present: Vec<_> = present().collect();
    if let [read, ignored @ ..] = &present[..]
        && !ignored.is_empty()
    {
        log::set_stream(Stream::Stderr);
        let ignored = log::list(ignored);
        tracing::warn!(read, ignored, "the folder has several configuration files; keep one");
    }
    super::print(Stream::Stdout, &format!("created {name}\n{account}"))
}

/// The text of the file, and what there is to say about it.
async fn detected(process: &Process, format: Format) -> Result<(String, String)> {
    let (machine, workspace) = (Machine::new(process), <_>::default());
    let events = report::events::logger(&workspace);
    let found = detect(machine.context(&events), &DiskFiles, &process.folder);
    let found = process.unless_interrupted(found).await?;
    let found =
        found.map_err(|error| failure(error).hint("fix that file, or leave --detect out"))?;
    let headings = ["PACKAGE", "TOOL", "PUBLISHED", "LAST RELEASE"];
    let Some(table) = report::table::columns(headings, found.packages.iter().map(row)) else {
        let cause = "found no npm, pnpm, Yarn, Bun, Cargo, uv, Poetry, Go or Maven package";
        return Err(failure(cause).hint("leave --detect out for a file to fill in"));
    };
    let mut account = format!("\n{table}\n");
    for (folder, tool) in &found.skipped_folders {
        let text = format!(
            "{folder} has no release tag and was left out; add {tool} to `discover` to release it."
        );
        account += &log::labelled("", &text);
    }
    for DetectedPackage { name, tool, other_manifests, .. } in &found.packages {
        for file in other_manifests {
            let tool = tool.unwrap_or_default();
            let text = format!(
                "{name} is handled with {tool}, which does not upload {file}; add a script to the package's `flow.publish` to upload that too."
            );
            account += &log::labelled("", &text);
        }
    }
    if let Some(tool) = found.old_tool {
        let but = if found.not_taken_over.is_empty() { "." } else { ", except:" };
        let _ = writeln!(account, "The settings of {tool} were taken over{but}");
        account.extend(found.not_taken_over.iter().map(|what| log::labelled("  - ", what)));
        account.push('\n');
    }
    account += "Check which packages are published, and commit the file.\n\
        Then `dispat status` shows the plan, and `dispat doctor` checks that a release can be made.\n";
    Ok((found.text(format).map_err(failure)?, account))
}

fn row(package: &DetectedPackage) -> [String; 4] {
    let published = match (package.is_published, package.is_private) {
        (true, _) => "yes",
        (false, true) => "no, private",
        (false, false) => "no",
    };
    let last = package.last_tag.as_deref().unwrap_or("none");
    [&package.name, package.tool.unwrap_or("none"), published, last].map(String::from)
}
