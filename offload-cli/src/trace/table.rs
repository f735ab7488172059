//! Telling blocks from the other rows of a sheet.

use super::block::Block;
use super::error::Error;
use super::header::Header;
use super::number::{self, Grouping};
use super::rows;

const MAY_BE_TOTALS: &str = "it may be a row of totals, or a block that is as large as the others \
                             together; remove it, or rename the block";

/// How many sizes a total could be of, and their sum.
#[derive(Clone, Copy, Default)]
struct Sum {
    blocks: u64,
    bytes: i128,
}

pub fn parse(text: &str) -> Result<Vec<Block>, Error> {
    let (header, body) = Header::find(text)?;
    let mut grouping = Grouping::for_delimiter(header.delimiter);
    // What goes wrong here does so again below, in the order of the lines.
    let _ = rows::for_each(&header, body, |_, row| {
        header.numbers(row).into_iter().for_each(|cell| grouping.learn_from(cell));
        Ok(())
    });

    let (mut blocks, mut of_file, mut of_section) = (Vec::new(), Sum::default(), Sum::default());
    rows::for_each(&header, body, |line, row| {
        if header.is_repeated_in(row) || is_total(&header, row, grouping, [of_file, of_section])? {
            of_section = Sum::default();
            return Ok(());
        }
        let block: &Block = blocks.push_mut(header.block(line, row, grouping)?);
        for sum in [&mut of_file, &mut of_section] {
            *sum = Sum { blocks: sum.blocks + 1, bytes: sum.bytes + i128::from(block.size) };
        }
        Ok(())
    })?;
    // A total may also stand above its blocks.
    let is_half =
        |block: &&Block| of_file.blocks > 2 && 2 * i128::from(block.size) == of_file.bytes;
    match blocks
        .iter()
        .filter(is_half)
        .find(|it| it.label.as_deref().is_some_and(is_heading_of_totals))
    {
        Some(block) => Err(Error::BadLine(block.line, MAY_BE_TOTALS.into())),
        None => Ok(blocks),
    }
}

/// `Total bytes:` is a heading, and `total_loss` a name.
fn is_heading_of_totals(cell: &str) -> bool {
    let words = ["total", "totals", "subtotal", "sum"];
    cell.split([' ', ':']).any(|word| words.iter().any(|known| word.eq_ignore_ascii_case(known)))
}

/// Whether a row holds totals and cannot be a block. It fails if it could be either.
fn is_total(
    header: &Header,
    row: &[&str],
    grouping: Grouping,
    sums: [Sum; 2],
) -> Result<bool, String> {
    let [lower, upper, size] = header.numbers(row);
    let times = [lower, upper].into_iter().filter(|cell| number::looks_like_one(cell)).count();
    let has_heading = row.iter().any(|cell| is_heading_of_totals(cell));
    // One block of the same size as the only other is too common to mean anything.
    let adds_up = |least_blocks| {
        let size = number::parse(size, grouping);
        sums.iter().any(|sum| sum.blocks >= least_blocks && size == Ok(sum.bytes))
    };
    match (times, has_heading) {
        (0, true) => Ok(true),
        (1, true) => Ok(adds_up(1)),
        (0, false) => Ok(adds_up(2)),
        (_, true) if adds_up(2) => Err(MAY_BE_TOTALS.into()),
        _ => Ok(false),
    }
}
