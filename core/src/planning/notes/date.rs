//! Dates in the layout of Go, where the format is how Monday 2006-01-02 15:04:05 would be written.

use jiff::Timestamp;

/// Each element of a layout with its `strftime` form. Of two that start alike, the longer is first.
const ELEMENTS: [(&str, &str); 21] = [
    ("2006", "%Y"),
    ("_2006", "_%Y"),
    ("06", "%y"),
    ("January", "%B"),
    ("Jan", "%b"),
    ("01", "%m"),
    ("15", "%H"),
    ("1", "%-m"),
    ("Monday", "%A"),
    ("Mon", "%a"),
    ("02", "%d"),
    ("_2", "%e"),
    ("2", "%-d"),
    ("03", "%I"),
    ("3", "%-I"),
    ("04", "%M"),
    ("05", "%S"),
    ("PM", "%p"),
    ("MST", "UTC"),
    ("Z07:00", "Z"),
    ("-0700", "+0000"),
];

/// Writes `time` in UTC. What is no element of a layout stays as it is.
pub(super) fn format(time: Timestamp, mut layout: &str) -> String {
    let mut text = String::new();
    while let Some(first) = layout.chars().next() {
        let element = ELEMENTS.iter().find_map(|(element, form)| {
            let rest = layout.strip_prefix(element)?;
            // `Month` and `Janet` are words.
            let is_word = matches!(*element, "Jan" | "Mon")
                && rest.starts_with(|c: char| c.is_ascii_lowercase());
            (!is_word).then_some((form, rest))
        });
        if let Some((form, rest)) = element {
            text += &time.strftime(form).to_string();
            layout = rest;
        } else {
            text.push(first);
            layout = &layout[first.len_utf8()..];
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: &str, layout: &str) -> String {
        format(time.parse().unwrap(), layout)
    }

    #[test]
    fn every_element_is_filled_in_from_utc() {
        for (layout, text) in [
            ("2006-01-02", "2031-03-07"),
            ("Monday, January 2, 2006", "Friday, March 7, 2031"),
            ("Mon Jan _2 06", "Fri Mar  7 31"),
            ("1/2 3:04PM", "3/7 9:08PM"),
            ("03:04:05 MST -0700", "09:08:09 UTC +0000"),
            ("20060102T150405Z07:00", "20310307T210809Z"),
        ] {
            assert_eq!(at("2031-03-08T01:08:09+04:00", layout), text);
        }
    }

    #[test]
    fn midnight_is_twelve_on_the_twelve_hour_clock() {
        assert_eq!(at("2031-12-24T00:00:00Z", "15 03 3 PM"), "00 12 12 AM");
    }

    #[test]
    fn other_text_is_literal() {
        let text = at("2031-03-07T00:00:00Z", "Month %Y Janet 2006年 build_2006");
        assert_eq!(text, "Month %Y Janet 2031年 build_2031");
    }
}
