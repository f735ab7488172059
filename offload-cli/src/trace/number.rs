//! Whole numbers as spreadsheets print them.

const NOT_WHOLE: &str = "not a whole number";

/// The marks that stand for thousands in one file.
#[derive(Clone, Copy, Default)]
pub struct Grouping {
    comma: bool,
    point: bool,
}

impl Grouping {
    /// Whoever separates fields with commas has no decimal comma.
    pub fn for_delimiter(delimiter: u8) -> Self {
        Self { comma: delimiter == b',', point: false }
    }

    /// `1.024` may be a fraction, but `1.048.576` shows what a point means in this file.
    pub fn learn_from(&mut self, cell: &str) {
        self.comma |= cell.matches(',').count() > 1;
        self.point |= cell.matches('.').count() > 1;
    }

    fn has(self, mark: char) -> bool {
        match mark {
            ',' => self.comma,
            '.' => self.point,
            _ => matches!(mark, ' ' | '\u{A0}' | '\u{2009}' | '\u{202F}' | '\'' | '’' | '_'),
        }
    }
}

/// Whether somebody may have meant it as a number, even if [`parse`] refuses it.
pub fn looks_like_one(cell: &str) -> bool {
    let is_letter = |character: char| character.is_alphabetic() && !matches!(character, 'e' | 'E');
    cell.trim_start_matches(['-', '−', '+', '\'']).starts_with(|first: char| first.is_ascii_digit())
        && !cell.contains(is_letter)
}

/// The error completes the sentence "… is".
pub fn parse(cell: &str, grouping: Grouping) -> Result<i128, &'static str> {
    if let Ok(plain) = cell.parse() {
        return Ok(plain);
    }
    if cell.contains(char::REPLACEMENT_CHARACTER) {
        return Err("not UTF-8; save the file as that");
    }
    let (sign, magnitude) = match cell.strip_prefix(['-', '−']) {
        Some(magnitude) => (-1, magnitude),
        None => (1, cell.strip_prefix(['+', '\'']).unwrap_or(cell)),
    };
    if let Some((mantissa, exponent)) = magnitude.split_once(['e', 'E'])
        && let Ok(exponent) = exponent.parse::<u8>()
    {
        return from_scientific(mantissa, exponent.into()).map(|value| sign * value);
    }
    let is_decimal_mark = |mark: char| matches!(mark, '.' | ',') && !grouping.has(mark);
    let (whole, fraction) = magnitude.split_once(is_decimal_mark).unwrap_or((magnitude, ""));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    if (1..=3).contains(&whole.len())
        && fraction.len() == 3
        && !whole.starts_with('0')
        && is_digits(fraction)
    {
        return Err("ambiguous: the mark may be for thousands or a fraction; save it without one");
    }
    let groups = Vec::from_iter(whole.split(|mark| grouping.has(mark)));
    let is_grouped_well = match &groups[..] {
        [first, middle @ .., last] => {
            // Indian grouping has pairs in the middle.
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => !whole.is_empty(),
    };
    let digits = groups.concat();
    if !is_grouped_well || !is_digits(&digits) || fraction.bytes().any(|digit| digit != b'0') {
        return Err(NOT_WHOLE);
    }
    digits.parse::<i128>().map(|value| sign * value).map_err(|_| "too large")
}

/// Only where every digit is written out: spreadsheets round what they show in this form.
fn from_scientific(mantissa: &str, exponent: usize) -> Result<i128, &'static str> {
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let (digits, rest) = fraction
        .split_at_checked(exponent)
        .ok_or("in scientific notation, which may have lost digits; save it as a plain number")?;
    let value = format!("{whole}{digits}")
        .parse::<u64>()
        .ok()
        .filter(|_| rest.bytes().all(|digit| digit == b'0'));
    value.map(i128::from).ok_or(NOT_WHOLE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatted_numbers_are_read_only_where_they_have_one_meaning() {
        let (commas, mut semicolons) =
            (Grouping::for_delimiter(b','), Grouping::for_delimiter(b';'));
        for cell in [
            "1024",
            "+1024",
            "1,024",
            "1 024",
            "1'024",
            "1024.0",
            "1,024.00",
            "01024",
            "1.02400e+03",
        ] {
            assert_eq!(parse(cell, commas), Ok(1024), "{cell}");
        }
        for cell in
            ["", "1.024", "1.000", "10,24", "0,024", "1024.5", "1.02E+03", "1 KiB", "--1", "0x10"]
        {
            assert!(parse(cell, commas).is_err(), "{cell}");
        }
        assert!(parse("1.024", semicolons).is_err() && parse("1,024", semicolons).is_err());
        semicolons.learn_from("1.048.576");
        assert_eq!(
            ["1.024", "−1.024,00"].map(|cell| parse(cell, semicolons)),
            [Ok(1024), Ok(-1024)]
        );
    }
}
