//! `Dockerfile` and `Containerfile`: the images that a build starts from or copies out of.

use super::{Format, image};
use crate::formats::manifest::Manifest;
use crate::formats::markup::{Quoting, Result, ValueSpan};
use crate::formats::range::Syntax;

const NAMES: [&str; 2] = ["dockerfile", "containerfile"];
const PROSE: [&str; 5] = ["md", "markdown", "txt", "rst", "adoc"];

pub(super) const FORMAT: Format = Format {
    syntax: Syntax::Tag,
    check: image::check_tag,
    ..Format::new("docker", "dockerfile", recognises, read)
};

fn recognises(file_name: &str) -> bool {
    let name = file_name.to_ascii_lowercase();
    let (first, last) = (name.split('.').next(), name.rsplit('.').next());
    let is_among = |words: &[&str], word: Option<&str>| word.is_some_and(|it| words.contains(&it));
    is_among(&NAMES, last) || (is_among(&NAMES, first) && !is_among(&PROSE, last))
}

#[expect(clippy::unnecessary_wraps, reason = "other formats can fail")]
fn read(_: &str, text: &str) -> Result<Manifest> {
    let (mut manifest, mut stages) = (Manifest::default(), vec!["scratch"]);
    for words in instructions(text) {
        let Some((verb, words)) = words.split_first() else { continue };
        let (flags, arguments) =
            words.split_at(words.iter().take_while(|it| it.starts_with("--")).count());
        let values =
            |name: &'static str| flags.iter().filter_map(move |flag| flag.strip_prefix(name));
        let verb = verb.to_ascii_uppercase();
        let images: Vec<&str> = match verb.as_str() {
            "FROM" => arguments.first().copied().into_iter().collect(),
            "COPY" => values("--from=").collect(),
            "RUN" => (values("--mount=").flat_map(|mount| unquoted(mount).split(',')))
                .filter_map(|option| option.strip_prefix("from="))
                .collect(),
            _ => continue,
        };
        for reference in images.into_iter().map(unquoted) {
            let is_stage = reference.bytes().all(|byte| byte.is_ascii_digit())
                || stages.iter().any(|stage| stage.eq_ignore_ascii_case(reference));
            if !is_stage {
                let span = ValueSpan::of_slice(text, reference, Quoting::None);
                manifest.entries.push(image::declaration(reference, Some(&span)));
            }
        }
        if let ("FROM", [_, _, stage]) = (verb.as_str(), arguments) {
            stages.push(stage);
        }
    }
    Ok(manifest)
}

/// The words of each instruction, as slices of `text`. Comments and here-documents are left out.
fn instructions(text: &str) -> Vec<Vec<&str>> {
    let mut directives = text.lines().map_while(|line| line.strip_prefix('#')?.split_once('='));
    let escape = directives.find(|(key, _)| key.trim().eq_ignore_ascii_case("escape"));
    let escape = escape.map_or("\\", |(_, mark)| mark.trim());
    let (mut all, mut words, mut lines) = (Vec::new(), Vec::new(), text.lines());
    while let Some(line) = lines.next().map(str::trim) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let continued = line.strip_suffix(escape);
        words.extend(continued.unwrap_or(line).split_whitespace());
        if continued.is_some() {
            continue;
        }
        for end in words.iter().filter_map(|word| word.strip_prefix("<<")) {
            // Without a closing line it was the shell's `<<`, as in `$((1 <<2))`.
            let (end, mut ahead) = (unquoted(end.trim_start_matches('-')), lines.clone());
            if !end.is_empty() && ahead.any(|line| line.trim() == end) {
                lines = ahead;
            }
        }
        all.push(std::mem::take(&mut words));
    }
    all.push(words);
    all
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}
