//! Reads kernels' parameters from PTX, which drivers before CUDA 12.4 do not tell. All other
//! checking is the driver's, whose compiler gives a log.

use offload_hal::Result;
use offload_stream::driver::{Interface, invalid_image};

/// Words, and single marks. Comments and strings are left out.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let skipped = |text: &'a str, (open, close): (&str, &str)| {
            Some(text.strip_prefix(open)?.split_once(close).map_or("", |(_, rest)| rest))
        };
        let mut text = self.0.trim_start();
        while let Some(rest) = [("//", "\n"), ("/*", "*/"), ("\"", "\"")]
            .into_iter()
            .find_map(|ends| skipped(text, ends))
        {
            text = rest.trim_start();
        }
        let first = text.chars().next()?;
        let continues = |letter: char| letter.is_ascii_alphanumeric() || "_$%".contains(letter);
        let rest = &text[first.len_utf8()..];
        self.0 = if continues(first) || first == '.' {
            rest.trim_start_matches(continues)
        } else {
            rest
        };
        Some(&text[..text.len() - self.0.len()])
    }
}

pub(crate) fn inspect(image: &[u8]) -> Result<Interface> {
    let before_nul = image.split(|byte| *byte == 0).next().unwrap_or_default();
    let text = String::from_utf8_lossy(before_nul);
    let mut tokens = Tokens(&text);
    if tokens.next() != Some(".version") {
        return Err(invalid_image(
            "it is no cubin, no fatbin, and no PTX that starts with .version",
        ));
    }
    let mut interface = Interface::new();
    while tokens.any(|token| token == ".entry") {
        let name = tokens.next().unwrap_or_default();
        interface.extend(parameters(&mut tokens).map(|sizes| (name.to_owned(), sizes)));
    }
    Ok(interface)
}

/// `None` if a parameter is of a form that is not known here.
fn parameters(tokens: &mut Tokens<'_>) -> Option<Vec<usize>> {
    let (mut sizes, mut size) = (Vec::new(), None);
    if tokens.next()? != "(" {
        return Some(sizes);
    }
    loop {
        match tokens.next()? {
            ")" if sizes.is_empty() && size.is_none() => return Some(sizes),
            end @ ("," | ")") => {
                sizes.push(size.take().filter(|size| *size > 0)?);
                if end == ")" {
                    return Some(sizes);
                }
            }
            ".param" => size = Some(0),
            "[" => size = Some(size?.checked_mul(tokens.next()?.parse().ok()?)?),
            token => size = type_size(token).or(size),
        }
    }
}

fn type_size(token: &str) -> Option<usize> {
    let bits = token.strip_prefix('.')?.strip_prefix(['b', 'u', 's', 'f'])?;
    bits.parse::<usize>().ok().map(|bits| bits / 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_read_past_comments_strings_and_attributes() {
        let ptx = "// .entry no(.param .u8 a)\r\n.version 7.8 .file 1 \".entry x()\"
            .visible .entry k(.param .f32 a, /* .u8, */ .param .u64.ptr.global.align 16 b,
                .param .align 4 .b8 c[320]) { ret; }
            .entry bare { ret; } .entry empty() { ret; } .entry odd(.param .texref t) { ret; }\0";
        let interface = inspect(ptx.as_bytes()).unwrap();
        assert_eq!(interface["k"], [4, 8, 320]);
        assert!(interface["bare"].is_empty() && interface["empty"].is_empty());
        assert_eq!(interface.len(), 3);
    }

    #[test]
    fn other_text_is_refused() {
        for text in [&b""[..], b"\0.version", b"/* .version", b"\xff\xfe.version"] {
            assert!(inspect(text).is_err());
        }
    }
}
