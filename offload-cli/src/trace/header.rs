//! The header, and what it says about the rows under it.

use super::block::Block;
use super::error::Error;
use super::number::{self, Grouping};

const SEARCH_LINES: usize = 100;
const COLUMNS: [&str; 3] = ["lower", "upper", "size"];
const DELIMITERS: [u8; 4] = *b",;\t|";

pub struct Header {
    pub line: u64,
    pub delimiter: u8,
    width: usize,
    /// Of each of `COLUMNS`.
    positions: [usize; 3],
    label: Option<usize>,
}

/// Without padding. A quote after padding is not the CSV reader's to remove.
pub fn unquoted(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).trim()
}

/// The cells of one line, taken by itself. Its quotes count only if they come in pairs.
pub fn cells_of(line: &str, delimiter: u8) -> Vec<&str> {
    let (quotes_count, mut is_quoted) = (line.matches('"').count().is_multiple_of(2), false);
    let separates = |character| {
        is_quoted ^= quotes_count && character == '"';
        !is_quoted && character == char::from(delimiter)
    };
    line.split(separates).map(unquoted).collect()
}

fn is_named(cell: &str, column: &str) -> bool {
    unquoted(cell.trim_start_matches(['#', '\u{FEFF}'])).eq_ignore_ascii_case(column)
}

impl Header {
    /// The header, and the text after it.
    pub fn find(text: &str) -> Result<(Self, &str), Error> {
        let (mut end, mut closest) = (0, None);
        for (line, content) in (1..).zip(text.split_inclusive('\n').take(SEARCH_LINES)) {
            end += content.len();
            for delimiter in DELIMITERS {
                let cells = cells_of(content, delimiter);
                let count = |column| cells.iter().filter(|cell| is_named(cell, column)).count();
                let position = |column| cells.iter().position(|cell| is_named(cell, column));
                let [Some(lower), Some(upper), Some(size)] = COLUMNS.map(position) else {
                    let missing = Vec::from_iter(COLUMNS.into_iter().filter(|it| count(it) == 0));
                    if missing.len() < COLUMNS.len() {
                        closest = Some((line, missing));
                    }
                    continue;
                };
                if let Some(twice) = COLUMNS.into_iter().find(|column| count(column) > 1) {
                    return Err(Error::BadLine(line, format!("two columns are named {twice}")));
                }
                let label = ["label", "name", "id"].into_iter().find_map(position);
                let (width, positions) = (cells.len(), [lower, upper, size]);
                let header = Self { line, delimiter, width, positions, label };
                header.check_titles(text)?;
                return Ok((header, &text[end..]));
            }
        }
        Err(if text.contains('\0') {
            Error::NotText
        } else {
            Error::NoHeader { searched_lines: SEARCH_LINES, closest }
        })
    }

    /// Sorting a sheet can move its header below some of its blocks.
    fn check_titles(&self, text: &str) -> Result<(), Error> {
        for (line, title) in (1..self.line).zip(text.lines()) {
            if !title.trim_start().starts_with('#') && self.could_be_a_block(title) {
                let cause = format!(
                    "it may be a title or a block, since it is above the header in line {}; \
                     remove it, or move the header to the top",
                    self.line
                );
                return Err(Error::BadLine(line, cause));
            }
        }
        Ok(())
    }

    /// The cells of `lower`, `upper` and `size`, which are empty where the row is short.
    pub fn numbers<'a>(&self, row: &[&'a str]) -> [&'a str; 3] {
        self.positions.map(|at| row.get(at).copied().unwrap_or(""))
    }

    pub fn starts_with_a_number(&self) -> bool {
        self.positions.contains(&0)
    }

    /// Whether one line, taken by itself, has a block's three numbers.
    pub fn could_be_a_block(&self, line: &str) -> bool {
        self.numbers(&cells_of(line, self.delimiter)).into_iter().all(number::looks_like_one)
    }

    /// Whether it is the header again, as where files were joined.
    pub fn is_repeated_in(&self, row: &[&str]) -> bool {
        self.numbers(row).into_iter().zip(COLUMNS).all(|(cell, column)| is_named(cell, column))
    }

    pub fn block(&self, line: u64, row: &[&str], grouping: Grouping) -> Result<Block, String> {
        if row.iter().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err(format!("it has {} fields, and the header has {}", row.len(), self.width));
        }
        let cells = self.numbers(row);
        let [lower, upper, size] = [0, 1, 2].map(|column| {
            let (name, cell) = (COLUMNS[column], cells[column]);
            if cell.is_empty() {
                return Err(format!("{name} is missing"));
            }
            number::parse(cell, grouping).map_err(|why| {
                format!("{name} {:?} is {why}", String::from_iter(cell.chars().take(40)))
            })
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
        let label = self.label.and_then(|at| row.get(at)).filter(|label| !label.is_empty());
        Ok(Block { lower, upper, size, line, label: label.map(|label| (*label).into()) })
    }
}
