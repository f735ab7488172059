//! A kernel's `printf`. Its arguments come as bytes, and the C library formats each value.

use super::port::{MAX_BYTES, checked_length};
use crate::report::{Failure, Result};
use std::ffi::{CString, c_int};

/// How a device lays out variable arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// Each at a multiple of its size, as on NVIDIA's GPUs.
    Aligned,
    Packed,
}

/// A format, with the place of each argument.
pub(super) struct Format {
    pieces: Vec<Piece>,
    pub(super) argument_bytes: usize,
}

enum Piece {
    Text(Vec<u8>),
    Conversion(Conversion),
}

struct Conversion {
    flags: String,
    width: Option<Number>,
    precision: Option<Number>,
    /// What the host's `printf` needs before the letter.
    size: &'static str,
    letter: u8,
    value: Argument,
}

#[derive(Clone, Copy)]
enum Number {
    Written(u64),
    Passed(Argument),
}

#[derive(Clone, Copy)]
struct Argument {
    offset: usize,
    bytes: usize,
}

impl Argument {
    /// `arguments` has the format's [`argument_bytes`](Format::argument_bytes).
    fn read(self, arguments: &[u8]) -> u64 {
        arguments[self.offset..][..self.bytes]
            .iter()
            .rfold(0, |high, byte| high << 8 | u64::from(*byte))
    }
}

/// Reads a format from left to right.
#[derive(Clone, Copy)]
struct Parser<'a> {
    rest: &'a [u8],
    layout: Layout,
    argument_bytes: usize,
}

impl<'a> Parser<'a> {
    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.iter().take_while(|byte| wanted(byte)).count());
        taken
    }

    fn take(&mut self, wanted: u8) -> bool {
        self.rest.strip_prefix(&[wanted]).map(|rest| self.rest = rest).is_some()
    }

    fn argument(&mut self, bytes: usize) -> Argument {
        let offset = self.argument_bytes.next_multiple_of(if self.layout == Layout::Packed {
            1
        } else {
            bytes
        });
        self.argument_bytes = offset + bytes;
        Argument { offset, bytes }
    }

    fn number(&mut self) -> Option<Number> {
        if self.take(b'*') {
            return Some(Number::Passed(self.argument(4)));
        }
        let digits = self.take_while(u8::is_ascii_digit);
        let append = |number: u64, digit: &u8| {
            number.saturating_mul(10).saturating_add((digit - b'0').into())
        };
        (!digits.is_empty()).then(|| Number::Written(digits.iter().fold(0, append)))
    }

    /// What follows a `%`. `None` for one that is not understood, and for `%n`, which would write to the host.
    fn conversion(&mut self) -> Option<Conversion> {
        let flags = String::from_utf8_lossy(self.take_while(|byte| b"-+ #0".contains(byte))).into();
        let width = self.number();
        let precision = self.take(b'.').then(|| self.number().unwrap_or(Number::Written(0)));
        let written_size = self.take_while(|byte| b"hljztL".contains(byte));
        let letter = *self.rest.split_off_first()?;
        let (size, bytes) = match (letter, written_size) {
            (b'c', _) => ("", 4),
            // A GPU's `long double` is a `double`.
            (b's' | b'p' | b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A', _) => ("", 8),
            _ if !b"diouxXbB".contains(&letter) => return None,
            (_, b"") => ("", 4),
            (_, b"h") => ("h", 4),
            (_, b"hh") => ("hh", 4),
            _ => ("ll", 8),
        };
        Some(Conversion { flags, width, precision, size, letter, value: self.argument(bytes) })
    }
}

impl Format {
    pub(super) fn parse(format: &[u8], layout: Layout) -> Self {
        let (mut parser, mut pieces) =
            (Parser { rest: format, layout, argument_bytes: 0 }, Vec::new());
        loop {
            pieces.push(Piece::Text(parser.take_while(|byte| !b"%\0".contains(byte)).into()));
            if !parser.take(b'%') {
                return Self { pieces, argument_bytes: parser.argument_bytes };
            }
            let mut attempt = parser;
            if let Some(conversion) = attempt.conversion() {
                pieces.push(Piece::Conversion(conversion));
                parser = attempt;
            } else {
                parser.take(b'%');
                pieces.push(Piece::Text(b"%".into()));
            }
        }
    }

    /// The device's addresses of the strings that it prints, in order, without the null ones.
    pub(super) fn strings(&self, arguments: &[u8]) -> Result<Vec<u64>> {
        if arguments.len() != self.argument_bytes {
            let (given, wanted) = (arguments.len(), self.argument_bytes);
            return Err(Failure::new(format_args!(
                "a format takes {wanted} bytes of arguments, and has {given}"
            )));
        }
        let address = |piece: &Piece| match piece {
            Piece::Conversion(it) if it.letter == b's' => Some(it.value.read(arguments)),
            _ => None,
        };
        Ok(self.pieces.iter().filter_map(address).filter(|address| *address != 0).collect())
    }

    /// `arguments` have been accepted by [`strings`](Self::strings), and `strings` are what it named.
    pub(super) fn print(&self, arguments: &[u8], strings: Vec<CString>) -> Result<Vec<u8>> {
        let (mut text, mut strings) = (Vec::new(), strings.into_iter());
        for piece in &self.pieces {
            match piece {
                Piece::Text(plain) => text.extend(plain),
                Piece::Conversion(conversion) => {
                    conversion.print(arguments, &mut strings, &mut text)?
                }
            }
            checked_length(text.len() as u64)?;
        }
        Ok(text)
    }
}

impl Conversion {
    /// The conversion for the host's `printf`, with its width and precision written out.
    fn specification(&self, arguments: &[u8], letter: u8) -> Result<CString> {
        let value = |number| match number {
            Number::Written(written) => written.min(MAX_BYTES as u64 + 1) as i64,
            Number::Passed(argument) => (argument.read(arguments) as i32).into(),
        };
        let mut text = format!("%{}", self.flags);
        // A negative width reads as the `-` flag, and a negative precision means none.
        if let Some(width) = self.width.map(value).filter(|width| *width != 0) {
            checked_length(width.unsigned_abs())?;
            text += &width.to_string();
        }
        if let Some(precision) = self.precision.map(value).filter(|precision| *precision >= 0) {
            text += &format!(".{}", checked_length(precision as u64)?);
        }
        CString::new(format!("{text}{}{}", self.size, char::from(letter))).map_err(Failure::new)
    }

    fn print(
        &self,
        arguments: &[u8],
        strings: &mut dyn Iterator<Item = CString>,
        text: &mut Vec<u8>,
    ) -> Result<()> {
        let word = self.value.read(arguments);
        // These two are how LLVM's C library writes null pointers.
        let string = match (self.letter, word) {
            (b's', 0) => Some(c"(null)".into()),
            (b'p', 0) => Some(c"(nullptr)".into()),
            (b's', _) => Some(strings.next().unwrap_or_default()),
            _ => None,
        };
        let format =
            self.specification(arguments, if string.is_some() { b's' } else { self.letter })?;
        // SAFETY: the format takes one value, of the sort that is passed, and `to` has `room` bytes.
        let convert = |to: *mut u8, room: usize| unsafe {
            let (to, format) = (to.cast(), format.as_ptr());
            match (&string, self.letter.to_ascii_lowercase()) {
                (Some(string), _) => libc::snprintf(to, room, format, string.as_ptr()),
                (_, b'f' | b'e' | b'g' | b'a') => {
                    libc::snprintf(to, room, format, f64::from_bits(word))
                }
                _ if self.value.bytes == 4 => libc::snprintf(to, room, format, word as c_int),
                _ => libc::snprintf(to, room, format, word),
            }
        };
        let (start, length) = (text.len(), convert(std::ptr::null_mut(), 0).max(0) as usize);
        text.resize(start + length + 1, 0);
        convert(text[start..].as_mut_ptr(), length + 1);
        text.pop();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print(
        format: &str,
        layout: Layout,
        arguments: &[&[u8]],
    ) -> std::result::Result<String, String> {
        let (format, arguments) = (Format::parse(format.as_bytes(), layout), arguments.concat());
        let named = |addresses: Vec<u64>| {
            addresses.iter().map(|it| CString::new(format!("at{it}")).unwrap()).collect()
        };
        let text = format.strings(&arguments).and_then(|it| format.print(&arguments, named(it)));
        text.map(|text| String::from_utf8(text).unwrap()).map_err(|why| why.to_string())
    }

    #[test]
    fn only_aligned_arguments_have_padding() {
        let (int, double) = ((-7i32).to_le_bytes(), 2.5f64.to_le_bytes());
        assert_eq!(
            print("%d %.2f", Layout::Aligned, &[&int, &[9; 4], &double]).unwrap(),
            "-7 2.50"
        );
        assert_eq!(print("%d %.2Lf", Layout::Packed, &[&int, &double]).unwrap(), "-7 2.50");
    }

    #[test]
    fn widths_sizes_and_strings_follow_c() {
        let [left, two, none, big] = [-6i32, 2, -1, 257].map(i32::to_le_bytes);
        let [five, null] = [5u64, 0].map(u64::to_le_bytes);
        let arguments: [&[u8]; 9] =
            [&left, &two, &five, &null, &big, &none, &five, &null, &[255; 8]];
        let text = print("%*.*s|%s|%hhu|%.*s|%p|%#zx", Layout::Packed, &arguments);
        assert_eq!(text.unwrap(), "at    |(null)|1|at5|(nullptr)|0xffffffffffffffff");
    }

    #[test]
    fn what_is_not_a_conversion_stays_text_and_takes_no_argument() {
        assert_eq!(
            print("100%% %n %*y %1$d %", Layout::Aligned, &[]).unwrap(),
            "100% %n %*y %1$d %"
        );
    }

    #[test]
    fn wrong_arguments_and_huge_widths_are_refused() {
        assert!(print("%d", Layout::Aligned, &[&[0; 3]]).unwrap_err().contains("takes 4 bytes"));
        for format in ["%99999999999999999999999d", "%.2000000000d"] {
            assert!(
                print(format, Layout::Aligned, &[&[0; 4]]).unwrap_err().contains("past the limit")
            );
        }
    }
}
