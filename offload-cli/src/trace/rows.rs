//! Splitting the text under the header into rows, without losing any to a comment or a quote.

use super::error::Error;
use super::header::{Header, cells_of, unquoted};
use super::number;
use csv::StringRecord;
use offload_diagnostics::{FINISHED, UNFINISHED};
use std::io::Cursor;

/// Gives `visit` each row that is not blank or a comment, with the number of its first line.
pub fn for_each(
    header: &Header,
    body: &str,
    mut visit: impl FnMut(u64, &[&str]) -> Result<(), String>,
) -> Result<(), Error> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(header.delimiter).has_headers(false).flexible(true);
    // Small, since each comment or blank line makes the reader fill it again.
    builder.buffer_capacity(512);
    let (mut reader, mut record) = (builder.from_reader(Cursor::new(body)), StringRecord::new());
    let (mut start, mut line, mut unfinished_since) = (0, header.line + 1, None);
    while let Some(first) = body[start..].split_inclusive('\n').next() {
        let refuse = |cause| Error::BadLine(line, cause);
        // Before the CSV reader sees it, since a comment's quotes mean nothing.
        if first.trim().is_empty() || is_comment(header, first).map_err(refuse)? {
            match first.trim() {
                UNFINISHED => unfinished_since = Some(line),
                FINISHED => unfinished_since = None,
                _ => {}
            }
            (start, line) = (start + first.len(), line + 1);
            continue;
        }
        let mut position = csv::Position::new();
        position.set_byte(start as u64);
        let read = reader.seek(position).and_then(|()| reader.read_record(&mut record));
        read.map_err(|cause| refuse(cause.to_string()))?;
        let text = &body[start..reader.position().byte() as usize];
        if text.contains('"') && text.lines().filter(|it| header.could_be_a_block(it)).count() > 1 {
            return Err(refuse("a quote is never closed, and would swallow later rows".into()));
        }
        let row = Vec::from_iter(record.iter().map(unquoted));
        let is_quoted_comment = row.first().is_some_and(|cell| cell.starts_with('#'))
            && !header.numbers(&row).into_iter().any(number::looks_like_one);
        if !row.iter().all(|cell| cell.is_empty()) && !is_quoted_comment {
            visit(line, &row).map_err(refuse)?;
        }
        (start, line) = (start + text.len(), line + text.matches('\n').count() as u64);
    }
    match unfinished_since {
        Some(line) => Err(Error::BadLine(line, KILLED.into())),
        None => Ok(()),
    }
}

const KILLED: &str = "the program that wrote this into a pipe did not finish, so the blocks that \
                      it still held are missing; have it write to a file";

/// Whether a line starts with `#` and cannot be a block. It fails if it could be either.
fn is_comment(header: &Header, line: &str) -> Result<bool, String> {
    let Some(rest) = line.trim_start_matches(' ').strip_prefix('#') else { return Ok(false) };
    let cells = cells_of(line, header.delimiter);
    let numbers =
        header.numbers(&cells).into_iter().filter(|it| number::looks_like_one(it)).count();
    // A spreadsheet's #N/A, #REF! or #### spoils a row without hiding it.
    let is_failed_cell = cells[0] == "#N/A"
        || cells[0].ends_with(['!', '?', '#']) && !cells[0].contains(char::is_lowercase);
    if is_failed_cell && (1..3).contains(&numbers) {
        return Ok(false);
    }
    // With no space after the #, even a block with one bad number is likelier than a sentence.
    let could_be_a_name = !rest.starts_with(' ') && !header.starts_with_a_number();
    if numbers == 3 || numbers == 2 && could_be_a_name {
        return Err("it may be a comment, or a block whose name starts with #; remove the line, \
                    or put the name in quotes"
            .into());
    }
    Ok(true)
}
