//! Words and marks, each with its line.

use super::tree::Literal;
use crate::LoadError;
use crate::error::Result;

pub(super) struct Tokens<'a> {
    /// In reverse, so that the next one is the last.
    rest: Vec<(&'a str, u32)>,
    last_line: u32,
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$%".contains(&byte)
}

/// An opcode or a number goes on through dots. A directive ends at the next one.
fn word_length(text: &[u8]) -> usize {
    let is_decimal =
        text[0].is_ascii_digit() && !text.get(1).is_some_and(|it| b"xXfFdD".contains(it));
    let mut length = 1;
    loop {
        length += match text[length..] {
            [b':', b':', ..] => 2,
            [b'.', ..] if text[0] != b'.' => 1,
            [b'e' | b'E', b'+' | b'-', ..] if is_decimal => 2,
            [byte, ..] if is_in_name(byte) => 1,
            _ => return length,
        };
    }
}

fn string_length(text: &[u8]) -> Option<usize> {
    let mut length = 1;
    while *text.get(length)? != b'"' {
        length += if text[length] == b'\\' { 2 } else { 1 };
    }
    Some(length + 1)
}

fn literal(token: &str) -> Option<Literal> {
    let digits = token.trim_end_matches('U');
    let integer = |digits, radix| u64::from_str_radix(digits, radix).ok();
    match digits.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => integer(digits, 16).map(Literal::Integer),
        Some(("0b" | "0B", digits)) => integer(digits, 2).map(Literal::Integer),
        Some(("0f" | "0F", digits)) => u32::from_str_radix(digits, 16).ok().map(Literal::Single),
        Some(("0d" | "0D", digits)) => integer(digits, 16).map(f64::from_bits).map(Literal::Double),
        _ if digits.contains(['.', 'e', 'E']) => digits.parse().ok().map(Literal::Double),
        _ => integer(digits, if digits.starts_with('0') { 8 } else { 10 }).map(Literal::Integer),
    }
}

impl<'a> Tokens<'a> {
    pub(super) fn of(mut text: &'a str) -> Result<Self> {
        let (mut tokens, mut line) = (Vec::new(), 1);
        while !text.is_empty() {
            let rest_of_line = || text.find('\n').unwrap_or(text.len());
            let unended = || LoadError::invalid(line, "the text ends in a comment or a string");
            let (length, is_kept) = match *text.as_bytes() {
                [b'/', b'/', ..] => (rest_of_line(), false),
                [b'/', b'*', ..] => (text[2..].find("*/").ok_or_else(unended)? + 4, false),
                [b'"', ..] => (string_length(text.as_bytes()).ok_or_else(unended)?, true),
                [0x80..=0xFF, ..] => {
                    return Err(LoadError::invalid(line, "a character is not ASCII"));
                }
                [byte, ..] if is_in_name(byte) || byte == b'.' => {
                    match &text[..word_length(text.as_bytes())] {
                        // These are for debuggers, and end with their line.
                        ".loc" | ".file" => (rest_of_line(), false),
                        word => (word.len(), true),
                    }
                }
                _ => (1, !text.as_bytes()[0].is_ascii_whitespace()),
            };
            let token;
            (token, text) = text.split_at(length);
            if is_kept {
                tokens.push((token, line));
            }
            line += token.bytes().filter(|&byte| byte == b'\n').count() as u32;
        }
        tokens.reverse();
        Ok(Self { rest: tokens, last_line: line })
    }

    /// The next token. At the end it is empty.
    pub(super) fn peek(&self) -> &'a str {
        self.rest.last().map_or("", |token| token.0)
    }

    pub(super) fn line(&self) -> u32 {
        self.rest.last().map_or(self.last_line, |token| token.1)
    }

    pub(super) fn expected(&self, what: &str) -> LoadError {
        let why = match self.peek() {
            "" => format!("the text ends where {what} should be"),
            found => format!("`{found}` is where {what} should be"),
        };
        LoadError::invalid(self.line(), why)
    }

    pub(super) fn next(&mut self) -> Result<&'a str> {
        self.rest.pop().map(|token| token.0).ok_or_else(|| self.expected("more"))
    }

    /// Takes the next token if it is this one.
    pub(super) fn accept(&mut self, token: &str) -> bool {
        self.rest.pop_if(|next| next.0 == token).is_some()
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub(super) fn skip_past(&mut self, token: &str) -> Result<()> {
        while self.next()? != token {}
        Ok(())
    }

    pub(super) fn is_at_name(&self) -> bool {
        self.peek().bytes().next().is_some_and(|byte| is_in_name(byte) && !byte.is_ascii_digit())
    }

    pub(super) fn name(&mut self) -> Result<&'a str> {
        if self.is_at_name() { self.next() } else { Err(self.expected("a name")) }
    }

    pub(super) fn literal(&mut self) -> Result<Literal> {
        let is_negative = self.accept("-");
        let literal = literal(self.peek()).ok_or_else(|| self.expected("a number"))?;
        self.next()?;
        Ok(match literal {
            Literal::Integer(value) if is_negative => Literal::Integer(value.wrapping_neg()),
            Literal::Single(bits) if is_negative => Literal::Single(bits ^ 1 << 31),
            Literal::Double(value) if is_negative => Literal::Double(-value),
            literal => literal,
        })
    }

    pub(super) fn integer<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let line = self.line();
        match self.literal()? {
            Literal::Integer(value) => value.try_into().ok(),
            _ => None,
        }
        .ok_or_else(|| LoadError::invalid(line, "a number is no integer, or is out of range"))
    }

    /// What may follow a name, such as `+8` or `+-4`.
    pub(super) fn offset(&mut self) -> Result<u64> {
        if self.accept("+") || self.peek() == "-" { self.integer() } else { Ok(0) }
    }

    /// Items with commas between them, and then `end`.
    pub(super) fn list<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(end) {
            if !items.is_empty() && !self.accept(",") {
                return Err(self.expected(&format!("a comma or `{end}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
