//! Finding the header, and reading the rows under it.

use super::number::{self, Grouping};
use super::{Block, Error};
use csv::StringRecord;

pub const HEADER_SEARCH_LINES: usize = 100;
const COLUMNS: [&str; 3] = ["lower", "upper", "size"];
const DELIMITERS: [u8; 4] = *b",;\t|";

struct Header {
    line: u64,
    delimiter: u8,
    width: usize,
    /// Of each of `COLUMNS`.
    positions: [usize; 3],
    label: Option<usize>,
}

/// The records of `text`, each with the number of its first line, counting from `first_line`.
fn records(
    text: &str,
    delimiter: u8,
    first_line: u64,
) -> impl Iterator<Item = (u64, StringRecord)> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    // With any number of fields allowed, reading valid UTF-8 from memory cannot fail.
    reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok).map(move |record| {
        let (line, byte) = record.position().map_or((1, 0), |at| (at.line(), at.byte() as usize));
        let blank_lines = text.as_bytes()[byte..].iter().take_while(|byte| **byte == b'\n').count();
        (first_line + (line - 1) + blank_lines as u64, record)
    })
}

/// A quote after padding is not the CSV reader's to remove.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).trim()
}

fn is_named(cell: &str, column: &str) -> bool {
    unquoted(cell.trim_start_matches(['#', '\u{FEFF}']).trim()).eq_ignore_ascii_case(column)
}

/// The header, and the text after it.
fn find_header(text: &str) -> Result<(Header, &str), Error> {
    let (mut end, mut closest) = (0, None);
    for (line, content) in (1..).zip(text.split_inclusive('\n').take(HEADER_SEARCH_LINES)) {
        end += content.len();
        for delimiter in DELIMITERS {
            let Some((_, cells)) = records(content, delimiter, line).next() else { continue };
            let found = COLUMNS.map(|column| {
                Vec::from_iter((0..cells.len()).filter(|at| is_named(&cells[*at], column)))
            });
            let columns_where = |wanted: fn(usize) -> bool| {
                let named = COLUMNS.into_iter().zip(&found);
                Vec::from_iter(named.filter(|(_, at)| wanted(at.len())).map(|(column, _)| column))
            };
            match (columns_where(|count| count == 0), &columns_where(|count| count > 1)[..]) {
                (missing, _) if missing.len() == COLUMNS.len() => {}
                (missing, _) if !missing.is_empty() => closest = Some((line, missing)),
                (_, [twice, ..]) => {
                    return Err(Error::BadLine(line, format!("two columns are named {twice}")));
                }
                _ => {
                    let positions = found.map(|at| at[0]);
                    let named = |name| cells.iter().position(|cell| is_named(cell, name));
                    let label = ["label", "name", "id"].into_iter().find_map(named);
                    return Ok((
                        Header { line, delimiter, width: cells.len(), positions, label },
                        &text[end..],
                    ));
                }
            }
        }
    }
    Err(Error::NoHeader { closest })
}

pub fn parse(text: &str) -> Result<Vec<Block>, Error> {
    let (header, body) = find_header(text)?;
    let rows = || records(body, header.delimiter, header.line + 1);
    let mut grouping = Grouping::for_delimiter(header.delimiter);
    for (_, row) in rows() {
        header
            .positions
            .iter()
            .filter_map(|at| row.get(*at))
            .for_each(|cell| grouping.learn_from(cell));
    }
    let mut blocks = Vec::new();
    for (line, row) in rows().filter(|(_, row)| !header.is_filler(row)) {
        blocks
            .push(header.block(line, &row, grouping).map_err(|cause| Error::BadLine(line, cause))?);
    }
    if let Some((_, row)) = rows().filter(|(_, row)| !header.is_filler(row)).last() {
        drop_total(&mut blocks, &row);
    }
    // A quote that is never closed swallows every later row into one cell.
    match rows().last() {
        Some((line, row))
            if row.iter().any(|cell| cell.contains('\n')) && body.matches('"').count() % 2 == 1 =>
        {
            Err(Error::BadLine(line, "a quote is never closed".into()))
        }
        _ => Ok(blocks),
    }
}

/// Leaves out a spreadsheet's last row, if it calls itself a total and is one.
fn drop_total(blocks: &mut Vec<Block>, last_row: &StringRecord) {
    let says_total =
        |cell: &str| ["total", "sum"].iter().any(|word| cell.to_lowercase().contains(word));
    if let [others @ .., last] = &blocks[..]
        && others.len() > 1
        && last_row.iter().any(says_total)
        && others.iter().map(|block| u128::from(block.size)).sum::<u128>() == last.size.into()
    {
        blocks.pop();
    }
}

impl Header {
    /// A blank row, a comment, or the header again, as where files were joined.
    fn is_filler(&self, row: &StringRecord) -> bool {
        let is_header =
            |(at, column): (&usize, &str)| row.get(*at).is_some_and(|cell| is_named(cell, column));
        let is_comment = row.get(0).is_some_and(|first| first.starts_with('#'))
            && !self
                .positions
                .iter()
                .any(|at| row.get(*at).is_some_and(|cell| cell.parse::<i128>().is_ok()));
        row.iter().all(str::is_empty)
            || is_comment
            || self.positions.iter().zip(COLUMNS).all(is_header)
    }

    fn block(&self, line: u64, row: &StringRecord, grouping: Grouping) -> Result<Block, String> {
        if row.iter().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err(format!("it has {} fields, and the header has {}", row.len(), self.width));
        }
        let [lower, upper, size] = [0, 1, 2].map(|column| {
            let (name, cell) =
                (COLUMNS[column], unquoted(row.get(self.positions[column]).unwrap_or("")));
            let shown = String::from_iter(cell.chars().take(40));
            match cell {
                "" => Err(format!("{name} is missing")),
                _ => number::parse(cell, grouping)
                    .map_err(|why| format!("{name} {shown:?} is {why}")),
            }
        });
        let time = |name, value: i128| {
            i64::try_from(value).map_err(|_| format!("{name} {value} is too large"))
        };
        let (lower, upper, size) = (time("lower", lower?)?, time("upper", upper?)?, size?);
        let size =
            u64::try_from(size).map_err(|_| format!("size {size} is negative or too large"))?;
        if upper < lower {
            return Err(format!(
                "the block is freed at {upper}, before it is allocated at {lower}"
            ));
        }
        let label = self.label.and_then(|at| row.get(at)).map(unquoted).filter(|it| !it.is_empty());
        Ok(Block { lower, upper, size, line, label: label.map(Into::into) })
    }
}
