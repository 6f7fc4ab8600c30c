//! However a file is laid out and saved, an edit changes its target and nothing else.

use proptest::prelude::*;

use super::*;
use crate::model::workspace::DependencyKind::Runtime;
use crate::testing::seeded;

#[derive(Debug, Clone, Copy)]
enum Saved {
    Utf8,
    Utf8WithMark,
    Utf16Le,
    Utf16Be,
}

#[derive(Debug, Clone)]
struct Style {
    saved: Saved,
    newline: &'static str,
    indent: &'static str,
    space: &'static str,
    has_comments: bool,
    last_line_ends: usize,
}

impl Style {
    fn file(&self, sample: &Sample, version: &str, range: &str) -> Vec<u8> {
        // YAML forbids tabs.
        let is_yaml = sample.path.rsplit('.').next() == Some("yaml");
        let text = ([sample.text, &"\n".repeat(self.last_line_ends)].concat())
            .replace(
                '→',
                &if is_yaml { self.indent.replace('\t', " ") } else { self.indent.into() },
            )
            .replace('·', self.space)
            .replace('¶', if self.has_comments { sample.comment } else { "" })
            .replace('\n', self.newline)
            .replace("<V>", version)
            .replace("<R>", range);
        let marked = format!("\u{feff}{text}");
        match self.saved {
            Saved::Utf8 => text.into_bytes(),
            Saved::Utf8WithMark => marked.into_bytes(),
            Saved::Utf16Le => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Saved::Utf16Be => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

fn styles() -> impl Strategy<Value = Style> {
    use prop::sample::select;
    let saved = select(&[Saved::Utf8, Saved::Utf8WithMark, Saved::Utf16Le, Saved::Utf16Be]);
    let indents = select(&[" ", "  ", "     ", "\t", " \t"]);
    (saved, select(&["\n", "\r\n"]), indents, select(&["", " ", "  "]), any::<bool>(), 0..3usize)
        .prop_map(|(saved, newline, indent, space, has_comments, last_line_ends)| Style {
            saved,
            newline,
            indent,
            space,
            has_comments,
            last_line_ends,
        })
}

const VERSION: &str = r"[1-9][0-9]{0,2}\.[0-9]\.[1-9](-(rc|beta)\.[1-9])?";

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn an_edit_changes_only_its_target_and_the_old_value_restores_the_file(
        style in styles(), version in VERSION, bound in VERSION, operator: prop::sample::Index,
    ) {
        for sample in &SAMPLES {
            let old_range = format!("{}1.0.0", sample.operators[0]);
            let range = format!("{}{bound}", operator.get(sample.operators));
            let before = style.file(sample, "1.0.0", &old_range);
            let mut document = Document::parse(sample.path, &before).unwrap();

            let effect = document.set_range(Runtime, sample.dependency, &range);
            let has_none = sample.dependency.is_empty();
            prop_assert_eq!(effect, Ok(if has_none { Effect::Missing } else { Effect::Applied }), "{}", sample.path);
            prop_assert!(document.bytes() == style.file(sample, "1.0.0", &range), "{}", sample.path);
            document.set_version(&version).unwrap();
            prop_assert!(document.bytes() == style.file(sample, &version, &range), "{}", sample.path);

            let mut document = Document::parse(sample.path, &document.bytes()).unwrap();
            prop_assert!(has_none || document.manifest().declarations().iter().any(|it| it.range == range));
            document.set_range(Runtime, sample.dependency, &old_range).unwrap();
            document.set_version("1.0.0").unwrap();
            prop_assert!(document.bytes() == before, "{}", sample.path);
        }
    }

    #[test]
    fn unlinking_restores_the_file_in_either_order(
        style in styles(), path in r"\.\./[a-zé][a-z é]{0,4}[a-z]", is_first_out: bool,
    ) {
        let mut linked = 0;
        for sample in &SAMPLES {
            let before = style.file(sample, "1.0.0", &format!("{}1.0.0", sample.operators[0]));
            let mut document = Document::parse(sample.path, &before).unwrap();
            if document.link(sample.dependency, "../before").unwrap() == Effect::Skipped {
                continue;
            }
            linked += 1;
            document.link("second", "../second").unwrap();
            document.link(sample.dependency, &path).unwrap();
            let mut document = Document::parse(sample.path, &document.bytes()).unwrap();
            let paths: Vec<_> = document.manifest().links.iter().map(|link| &link.path).collect();
            prop_assert_eq!(paths, [&path, "../second"]);

            let mut names = ["second", sample.dependency];
            names.rotate_left(usize::from(is_first_out));
            for name in names {
                prop_assert_eq!(document.unlink(name), Ok(Effect::Applied));
            }
            let after = document.bytes();
            prop_assert!(after == before, "{}: {:?}", sample.path, String::from_utf8_lossy(&after));
        }
        prop_assert_eq!(linked, 7);
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_value_is_written_as_text_or_refused(
        style in styles(), value in r#"[a1.=^ "'<>&#:;,\\\n\[\]{}é$@*-]{1,6}"#,
    ) {
        for sample in &SAMPLES {
            let before = style.file(sample, "1.0.0", &format!("{}1.0.0", sample.operators[0]));
            let original = Document::parse(sample.path, &before).unwrap();
            let mut document = original.clone();
            if document.set_range(Runtime, sample.dependency, &value).is_err() {
                prop_assert!(document.bytes() == before);
                continue;
            }
            let after = Document::parse(sample.path, &document.bytes()).unwrap();
            let (old, new) = (&original.manifest().entries, &after.manifest().entries);
            prop_assert_eq!(old.len(), new.len());
            for (old, new) in old.iter().zip(new) {
                prop_assert!(old.name == new.name && [&old.range, &value].contains(&&new.range), "{:?}", new);
            }
        }
    }

    #[test]
    fn a_damaged_file_is_named_or_still_takes_only_edits_that_parse(
        style in styles(), at: prop::sample::Index, length in 0..12usize,
        noise in r#"[ "'<>&#:=,\\\n\r\[\]{}()é|*!?-]{0,3}"#,
    ) {
        for sample in &SAMPLES {
            let whole = Style { saved: Saved::Utf8, ..style.clone() }.file(sample, "1.0.0", "==1.0.0");
            let mut text: Vec<_> = String::from_utf8(whole).unwrap().chars().collect();
            let start = at.index(text.len());
            text.splice(start..text.len().min(start + length), noise.chars());
            match Document::parse(sample.path, String::from_iter(text).as_bytes()) {
                Err(error) => prop_assert!(error.to_string().starts_with(sample.path)),
                Ok(mut document) => {
                    let _ = document.set_version("2.0.0");
                    let _ = document.set_range(Runtime, sample.dependency, "v2.0.0");
                    let _ = (document.link("core", "../core"), document.unlink("core"));
                    prop_assert!(Document::parse(sample.path, &document.bytes()).is_ok());
                }
            }
        }
    }
}
