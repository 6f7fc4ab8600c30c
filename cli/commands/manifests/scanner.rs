//! `dispat scanner`: what the manifests of a folder declare, and gates on that.

use std::fmt::Write;
use std::iter::repeat;

use dispat_core::base::{Code, RepoPath, glob};
use dispat_core::formats::manifest::{Declaration, Document};
use dispat_core::model::workspace::ScanDepth;
use dispat_core::runtime::event::ManifestEvent;
use dispat_core::services::reconcile::{Folder, Scan};
use serde_json::json;
use tracing::{debug, error, info};

use super::print_line;
use crate::arguments::manifests::ScannerArgs;
use crate::failure::{Exit, Failure, Result};
use crate::log;
use crate::report::manifests::{event, field, tidy};

pub(super) async fn run(folder: Folder<'_>, args: &ScannerArgs) -> Result<Exit> {
    if let Err(error) = folder.files.list_folder(folder.root).await {
        return Err(Failure::new("scan failed", error).hint("name a folder, relative to --root"));
    }
    debug!(folder = %folder.root.display(), rootOnly = args.root_only, "scanning");
    let depth = if args.root_only { ScanDepth::Root } else { ScanDepth::All };
    let Scan { documents, faults, .. } = folder.scan(&RepoPath::default(), depth, &|_| false).await;
    for error in &faults {
        event(ManifestEvent::Unreadable(error));
    }
    for document in &documents {
        for entry in &document.manifest().dropped {
            debug!(manifest = document.path(), entry, "declaration dropped");
        }
        if log::is_json() {
            log_manifest(document);
        } else {
            print_line(listing(document))?;
        }
    }
    let manifests = documents.len();
    let dependencies: usize = documents.iter().map(|it| it.manifest().declarations().len()).sum();
    if log::is_json() {
        info!(manifests, dependencies, failed = faults.len(), "scan complete");
    } else {
        print_line(format!("{manifests} manifest(s), {dependencies} dependency declaration(s)"))?;
    }
    let findings = check_links(&documents, args) + check_ranges(&documents, args);
    Ok(Exit::failure_if(findings > 0 || (args.strict && !faults.is_empty())))
}

fn log_manifest(document: &Document) {
    let manifest = document.manifest();
    let describe = |it: &Declaration| {
        let range = Some(&it.range).filter(|range| !range.is_empty());
        let kind = it.kind.as_str();
        tidy(json!({ "kind": kind, "name": it.name, "range": range, "localPath": it.local_path }))
    };
    info!(
        path = document.path(),
        ecosystem = document.ecosystem(),
        format = document.format(),
        root = document.folder().is_empty(),
        name = manifest.name,
        version = manifest.version,
        buildNumber = manifest.build,
        deps = field(&manifest.declarations().into_iter().map(describe).collect()),
        dropped = (!manifest.dropped.is_empty()).then(|| log::list(&manifest.dropped)),
        "manifest"
    );
}

fn listing(document: &Document) -> String {
    let (manifest, mut out) =
        (document.manifest(), format!("{}  {}", document.path(), document.ecosystem()));
    let identity: Vec<_> =
        [&manifest.name, &manifest.version].into_iter().filter_map(Option::as_deref).collect();
    out.extend((!identity.is_empty()).then(|| format!("  {}", identity.join("@"))));
    out.extend(manifest.build.as_ref().map(|build| format!("  build {build}")));
    let declarations = manifest.declarations();
    let width = |of: fn(&Declaration) -> &str| {
        declarations.iter().map(|it| of(it).chars().count()).max().unwrap_or(0)
    };
    let (kinds, names) = (width(|it| it.kind.as_str()), width(|it| &it.name));
    for Declaration { kind, name, range, local_path, .. } in &declarations {
        let _ = write!(out, "\n  {kind:kinds$}  {name:names$}  {range}");
        out.extend(local_path.as_ref().map(|path| format!("  -> {path}")));
        out.truncate(out.trim_end().len());
    }
    out
}

/// Logs what the gates on links object to, and counts it.
fn check_links(documents: &[Document], args: &ScannerArgs) -> usize {
    let links: Vec<_> =
        documents.iter().flat_map(|it| repeat(it.path()).zip(&it.manifest().links)).collect();
    if args.verify_linked && links.is_empty() {
        error!(code = Code::E216.as_str(), "no local link present");
        return 1;
    }
    let unwanted = if args.verify_unlinked { &links[..] } else { &[] };
    for (manifest, link) in unwanted {
        error!(
            code = Code::E215.as_str(),
            manifest,
            dependency = link.name,
            path = link.path,
            remedy = "remove it with `dispat writer --drop-links`",
            "local link present"
        );
    }
    unwanted.len()
}

/// Logs what the gates on ranges object to, and counts it.
fn check_ranges(documents: &[Document], args: &ScannerArgs) -> usize {
    let mut declared = Vec::new();
    for document in documents {
        declared.extend(repeat(document.path()).zip(document.manifest().declarations()));
    }
    let mut findings = 0;
    for (manifest, Declaration { name, range, .. }) in &declared {
        if let Some(pattern) = args.forbid_range.iter().find(|it| glob::matches(it, range)) {
            let code = Code::E217.as_str();
            error!(code, manifest, dependency = name, range, pattern, "forbidden range");
            findings += 1;
        }
    }
    for pattern in &args.require_range {
        if !declared.iter().any(|(_, entry)| glob::matches(pattern, &entry.range)) {
            error!(code = Code::E218.as_str(), pattern, "required range missing");
            findings += 1;
        }
    }
    findings
}
