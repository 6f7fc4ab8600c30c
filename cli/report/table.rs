//! Facts in rows, for a person. They come from stores that others write, so none of them can move the
//! cursor or start a line.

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
    let rows: Vec<_> = [headings.map(String::from)].into_iter().chain(rows).collect();
    (rows.len() > 1).then(|| aligned(&rows))
}

fn aligned<const N: usize>(rows: &[[String; N]]) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(|column| width(column).min(200));
    let line = |row: &[String; N]| {
        let pad = |(cell, width): (&String, usize)| format!("{:width$}", plain(cell));
        let cells = row.iter().zip(widths).map(pad);
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
