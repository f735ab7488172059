//! A kernel's `vprintf`. The C library formats each value.

use super::turn::Turn;
use crate::error::Outcome;
use std::ffi::{CStr, CString};

const CONVERSIONS: &str = "cdiouxXpeEfFgGaAs%";
/// One conversion is cut off past this.
const MOST_BYTES: usize = 4096;

enum Value {
    Integer(u64),
    Float(f64),
    Text(String),
}

fn convert(specification: &str, value: Value) -> String {
    let mut buffer = [0_u8; MOST_BYTES];
    let c_text = |text: &str| CString::new(text).expect("it was read up to its first NUL");
    let (to, format) = (buffer.as_mut_ptr().cast(), c_text(specification));
    // SAFETY: the specification takes one value of this sort, and the buffer has that size.
    unsafe {
        match value {
            Value::Integer(word) => libc::snprintf(to, MOST_BYTES, format.as_ptr(), word),
            Value::Float(number) => libc::snprintf(to, MOST_BYTES, format.as_ptr(), number),
            Value::Text(text) => {
                libc::snprintf(to, MOST_BYTES, format.as_ptr(), c_text(&text).as_ptr())
            }
        }
    };
    CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_string_lossy().into()
}

impl Turn<'_, '_> {
    /// The text, and how many values it took. They lie at `values` like the fields of a struct.
    pub(super) fn format(
        &mut self,
        lane: usize,
        format: u64,
        mut values: u64,
    ) -> Outcome<(String, u64)> {
        let format = self.text(lane, format)?;
        let (mut text, mut rest, mut count) = (String::new(), &*format, 0);
        while let Some((plain, tail)) = rest.split_once('%') {
            text += plain;
            let after_flags =
                tail.trim_start_matches(|it: char| it.is_ascii_digit() || "-+ #.".contains(it));
            let after_size = after_flags.trim_start_matches(['h', 'l', 'z', 'j', 't']);
            let Some(conversion) = after_size.chars().next().filter(|it| CONVERSIONS.contains(*it))
            else {
                text.push('%');
                rest = tail;
                continue;
            };
            rest = &after_size[1..];
            let flags = &tail[..tail.len() - after_flags.len()];
            let is_long = after_flags.starts_with(['l', 'z', 'j', 't']);
            let mut next = |turn: &mut Self, bytes| {
                let address = values.next_multiple_of(bytes);
                (values, count) = (address + bytes, count + 1);
                turn.word(lane, address, bytes)
            };
            let (size, value) = match conversion {
                '%' => ("", Value::Integer(0)),
                's' => {
                    ("", Value::Text(next(self, 8).and_then(|address| self.text(lane, address))?))
                }
                'p' => ("", Value::Integer(next(self, 8)?)),
                'd' | 'i' | 'o' | 'u' | 'x' | 'X' if is_long => {
                    ("ll", Value::Integer(next(self, 8)?))
                }
                'c' | 'd' | 'i' | 'o' | 'u' | 'x' | 'X' => ("", Value::Integer(next(self, 4)?)),
                _ => ("", Value::Float(f64::from_bits(next(self, 8)?))),
            };
            text += &convert(&format!("%{flags}{size}{conversion}"), value);
        }
        Ok((text + rest, count))
    }
}
