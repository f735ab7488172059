//! Reads kernels' parameters from PTX, which drivers before CUDA 12.4 do not tell. All other
//! checking is the driver's, whose compiler gives a log.
//!
//! The offsets are those of a C struct of the arguments. The driver may place them otherwise.

use offload_hal::{Field, Result};
use offload_stream::driver::{Entry, Interface};
use offload_stream::invalid_image;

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

/// Such as `sm_70`.
pub(crate) fn target(image: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(image);
    Tokens(&text).skip_while(|token| *token != ".target").nth(1).map(String::from)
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
        interface.extend(entry(&mut tokens).map(|entry| (name.to_owned(), entry)));
    }
    Ok(interface)
}

/// Reads up to the body. `None` if something is of a form that is not known here.
fn entry(tokens: &mut Tokens<'_>) -> Option<Entry> {
    let header = Vec::from_iter(tokens.take_while(|token| !["{", ";"].contains(token)));
    let (list, directives) =
        header.split_at(header.iter().position(|token| *token == ")").unwrap_or(0));
    let mut entry = Entry::default();
    for declaration in list.split(|token| *token == ".param").skip(1) {
        let after =
            |mark| declaration.windows(2).find(|pair| pair[0] == mark).map(|pair| pair[1].parse());
        let unit = declaration.iter().find_map(|token| type_size(token))?;
        // After `.ptr`, an alignment is that of the pointee.
        let align = after(".align").filter(|_| !declaration.contains(&".ptr")).unwrap_or(Ok(unit));
        let size = unit.checked_mul(after("[").unwrap_or(Ok(1)).ok()?)?;
        entry.parameters.push(Field::after(&entry.parameters, size, align.ok()?)?);
    }
    if let Some(at) = directives.iter().position(|token| *token == ".reqntid") {
        let numbers = directives[at + 1..].iter().filter(|token| **token != ",");
        let mut extents = numbers.map_while(|token| token.parse().ok()).fuse();
        entry.fixed_block = Some([(); 3].map(|()| extents.next().unwrap_or(1)));
    }
    Some(entry)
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
                .param .align 32 .b8 c[320]) .reqntid 8, 4 .minnctapersm 2 { ret; }
            .entry bare { ret; } .entry empty() { ret; } .entry odd(.param .texref t) { ret; }\0";
        let interface = inspect(ptx.as_bytes()).unwrap();
        let parameters = [(0, 4), (8, 8), (32, 320)].map(|(offset, size)| Field { offset, size });
        assert_eq!(
            interface["k"],
            Entry { parameters: parameters.into(), fixed_block: Some([8, 4, 1]) }
        );
        assert_eq!([&interface["bare"], &interface["empty"]], [&Entry::default(); 2]);
        assert_eq!(interface.len(), 3);
    }

    #[test]
    fn other_text_is_refused() {
        for text in [&b""[..], b"\0.version", b"/* .version", b"\xff\xfe.version"] {
            assert!(inspect(text).is_err());
        }
    }
}
