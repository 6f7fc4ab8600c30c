//! Compose files. One of their images is taken for the package's own, and the rest are dependencies.

use std::collections::BTreeMap;

use super::{Format, image};
use crate::formats::manifest::{Declaration, Manifest};
use crate::formats::markup::{Node, Result, yaml};
use crate::formats::range::Syntax;

pub(super) const FORMAT: Format = Format {
    syntax: Syntax::Tag,
    check: image::check_tag,
    ..Format::new("docker", "compose", recognises, read)
};

fn recognises(file_name: &str) -> bool {
    let name = file_name.strip_prefix("docker-").unwrap_or(file_name);
    matches!(name.rsplit_once('.'), Some(("compose" | "compose.override", "yaml" | "yml")))
}

fn read(_: &str, text: &str) -> Result<Manifest> {
    let top = yaml::parse(text)?.into_map()?;
    let by_name: BTreeMap<_, _> =
        top["services"].members().iter().map(|member| (&member.key, &member.node)).collect();
    let (mut manifest, mut services) = (Manifest::default(), Vec::new());
    for (name, service) in by_name {
        if service.is_map() {
            services.extend(image_in(&service["image"]).map(|image| (image, &service["build"])));
        } else {
            manifest.dropped.push(format!("service {name}: not a mapping"));
        }
    }
    if let Some((own, build)) = identity(&services) {
        (manifest.name, manifest.version) = (Some(own.name.clone()), Some(own.range.clone()));
        manifest.is_name_a_guess = build.is_null();
    }
    let is_own = |image: &Declaration| Some(&image.name) == manifest.name.as_ref();
    for (image, build) in services {
        if is_own(&image) {
            let tags = build["tags"].items().iter().filter_map(image_in).filter(is_own);
            manifest.version_spans.extend(tags.chain([image]).filter_map(|image| image.span));
        } else {
            manifest.entries.push(image);
        }
    }
    Ok(manifest)
}

/// The image of a service, and its `build`.
type Service<'a> = (Declaration, &'a Node);

/// The first tagged image that is built here, else the first of those that are used most.
fn identity<'s, 'a>(services: &'s [Service<'a>]) -> Option<&'s Service<'a>> {
    let is_tagged = |(image, _): &&Service<'_>| {
        !image.range.is_empty() && !image.name.contains('$') && !image.range.contains('$')
    };
    let tagged = || services.iter().filter(is_tagged);
    let mut uses = BTreeMap::<&str, usize>::new();
    tagged().for_each(|(image, _)| *uses.entry(&image.name).or_default() += 1);
    let most_used = || tagged().rev().max_by_key(|(image, _)| uses[image.name.as_str()]);
    tagged().find(|(_, build)| !build.is_null()).or_else(most_used)
}

fn image_in(node: &Node) -> Option<Declaration> {
    Some(image::declaration(node.text()?, node.value_span()))
}
