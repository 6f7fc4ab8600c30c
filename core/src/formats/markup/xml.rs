//! XML: elements and attributes by their local names, with the spans of their values.

use roxmltree::{Document, Node};

use super::{FileError, Quoting, Result, ValueSpan};

/// The document in `text`, whose root element must be called `root`.
pub(crate) fn parse<'a>(text: &'a str, root: &str) -> Result<Document<'a>> {
    let document = Document::parse(text).map_err(FileError::new)?;
    if document.root_element().tag_name().name() != root {
        return Err(FileError::new(format_args!("the root element must be <{root}>")));
    }
    Ok(document)
}

pub(crate) fn is(node: Node<'_, '_>, name: &str) -> bool {
    node.tag_name().name() == name
}

pub(crate) fn child<'a, 'i>(parent: Node<'a, 'i>, name: &str) -> Option<Node<'a, 'i>> {
    parent.children().find(|node| is(*node, name))
}

/// What `element` says, trimmed, unless that is nothing.
pub(crate) fn text(element: Node<'_, '_>) -> Option<String> {
    let whole: String = element.children().filter(Node::is_text).filter_map(|n| n.text()).collect();
    Some(whole.trim().to_owned()).filter(|text| !text.is_empty())
}

/// The span of [`text`], if that is one run of characters.
pub(crate) fn text_span(element: Node<'_, '_>) -> Option<ValueSpan> {
    let (source, value) = (element.document().input_text(), text(element)?);
    let is_whole =
        |node: &Node<'_, '_>| node.is_text() && node.text().map(str::trim) == Some(&value);
    let start = element.children().find(is_whole)?.range().start;
    let (raw, after) = source[start..].split_once('<')?;
    let span = super::lines::span_of(source, raw.trim());
    (!after.starts_with("![")).then(|| ValueSpan::new(source, span, &value, Quoting::XmlText))
}

pub(crate) fn attribute_span(element: Node<'_, '_>, name: &str) -> Option<ValueSpan> {
    let (source, attribute) = (element.document().input_text(), element.attribute_node(name)?);
    Some(ValueSpan::new(source, attribute.range_value(), attribute.value(), Quoting::XmlAttribute))
}

/// `text` with `_` for each byte of an entity of HTML, such as `&oslash;`. Maven knows those, and XML
/// does not. All other bytes keep their places.
pub(crate) fn without_html_entities(text: &str) -> String {
    let mut masked = text.to_owned();
    for (start, _) in text.match_indices('&') {
        let after = text[start + 1..].trim_start_matches(|c: char| c.is_ascii_alphanumeric());
        let end = text.len() - after.len();
        let is_of_xml = matches!(&text[start + 1..end], "" | "amp" | "lt" | "gt" | "quot" | "apos");
        if after.starts_with(';') && !is_of_xml {
            masked.replace_range(start..=end, &"_".repeat(end + 1 - start));
        }
    }
    masked
}
