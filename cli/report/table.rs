//! Facts in rows, for a person. They come from stores that others write, so none of them can move the
//! cursor or start a line.

use console::{Alignment, measure_text_width, pad_str, truncate_str};

use crate::wrap;

const GAP: &str = "  ";

/// The columns that a fitted table keeps for its last cell, and for its first.
const LEAST_LAST: usize = 24;
const LEAST_FIRST: usize = 8;

/// `1 tag` or `2 tags`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A line of `label` and as many of `names` as fit in `width`.
pub(crate) fn listed(label: &str, names: &[String], width: usize) -> String {
    let rest = |shown: usize| format!(" and {} more", names.len() - shown);
    let all = format!("{label}{}", names.join(", "));
    if measure_text_width(&all) <= width {
        return all + "\n";
    }
    let mut line = label.to_owned();
    for (shown, name) in names.iter().enumerate() {
        let longer = format!("{line}{}{name}", if shown == 0 { "" } else { ", " });
        if shown > 0 && measure_text_width(&longer) + rest(shown + 1).len() > width {
            return line + &rest(shown) + "\n";
        }
        line = longer;
    }
    line + "\n"
}

/// `text` without control characters.
pub(crate) fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// One indented line for each of `rows` that has a value.
pub(crate) fn facts<'a>(rows: impl IntoIterator<Item = (&'a str, Option<String>)>) -> String {
    let rows: Vec<_> =
        rows.into_iter().filter_map(|(key, value)| Some([format!("  {key}"), value?])).collect();
    aligned(&rows)
}

/// `rows` below their `headings`, unless there are none.
pub(crate) fn columns<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Option<String> {
    let rows = headed(headings, rows);
    (rows.len() > 1).then(|| aligned(&rows))
}

/// The same within `width`. Only the last cell is ever cut. A first cell that would leave it too little
/// room gets a line of its own.
pub(crate) fn fitted<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    width: usize,
) -> Option<String> {
    let rows = headed(headings, rows);
    let mut widths = widths(&rows);
    let between = widths[1..N - 1].iter().sum::<usize>() + GAP.len() * (N - 1);
    let widest_first =
        width.saturating_sub(between + widths[N - 1].min(LEAST_LAST)).max(LEAST_FIRST);
    let firsts = rows.iter().map(|row| measure_text_width(&row[0]));
    widths[0] = firsts.filter(|first| *first <= widest_first).max().unwrap_or(0);
    let room = width.saturating_sub(widths[0] + between).max(LEAST_LAST);

    let has_rows = rows.len() > 1;
    let mut text = String::new();
    for mut row in rows {
        if measure_text_width(&row[0]) > widths[0] {
            text += &(plain(&std::mem::take(&mut row[0])) + "\n");
        }
        if measure_text_width(&row[N - 1]) > room {
            row[N - 1] = truncate_str(&row[N - 1], room, "...").into_owned();
        }
        text += &line(&row, widths);
    }
    has_rows.then_some(text)
}

/// `rows` below their `headings`, unless there are none. The last cell is wrapped to `width`.
pub(crate) fn wrapping<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    width: usize,
) -> Option<String> {
    let rows = headed(headings, rows);
    let widths = widths(&rows);
    let line = |row: &[String; N]| {
        let lead = padded(&row[..N - 1], &widths) + GAP;
        wrap::hanging(&lead, &plain(&row[N - 1]), Some(width))
    };
    (rows.len() > 1).then(|| rows.iter().map(line).collect())
}

fn headed<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<[String; N]> {
    [headings.map(String::from)].into_iter().chain(rows).collect()
}

fn aligned<const N: usize>(rows: &[[String; N]]) -> String {
    let widths = widths(rows);
    rows.iter().map(|row| line(row, widths)).collect()
}

fn widths<const N: usize>(rows: &[[String; N]]) -> [usize; N] {
    let widest =
        |column: usize| rows.iter().map(|row| measure_text_width(&plain(&row[column]))).max();
    std::array::from_fn(|column| widest(column).unwrap_or(0).min(200))
}

fn line<const N: usize>(row: &[String; N], widths: [usize; N]) -> String {
    padded(row, &widths).trim_end().to_owned() + "\n"
}

fn padded(cells: &[String], widths: &[usize]) -> String {
    let pad = |(cell, width): (&String, &usize)| {
        pad_str(&plain(cell), *width, Alignment::Left, None).into_owned()
    };
    cells.iter().zip(widths).map(pad).collect::<Vec<_>>().join(GAP)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fitted_table_cuts_no_name_and_no_version() {
        let rows = [
            ["ui", "1.0.0", "a reason that is much too long for what is left of the line"],
            ["@acme/a-name-that-leaves-no-room", "2.0.0-beta.1", "short"],
            ["表表", "3.0.0", "wide"],
        ];
        let table =
            fitted(["PACKAGE", "NEXT", "REASON"], rows.map(|row| row.map(String::from)), 50);
        insta::assert_snapshot!(table.unwrap(), @r"
        PACKAGE  NEXT          REASON
        ui       1.0.0         a reason that is much to...
        @acme/a-name-that-leaves-no-room
                 2.0.0-beta.1  short
        表表     3.0.0         wide
        ");
    }

    #[test]
    fn a_wrapping_table_loses_no_word() {
        let rows = [["ui".into(), "a finding that is much too long for what is left".into()]];
        insta::assert_snapshot!(wrapping(["WHAT", "FOUND"], rows, 40).unwrap(), @r"
        WHAT  FOUND
        ui    a finding that is much too long
              for what is left
        ");
    }

    #[test]
    fn a_list_counts_what_does_not_fit() {
        let names = ["alpha", "beta", "gamma", "delta"].map(String::from);
        assert_eq!(listed("4: ", &names, 28), "4: alpha, beta, gamma, delta\n");
        assert_eq!(listed("4: ", &names, 27), "4: alpha, beta and 2 more\n");
        assert_eq!(listed("4: ", &names, 5), "4: alpha and 3 more\n");
    }
}
