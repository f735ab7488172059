//! PTX text. Declarations are read, while a body only has to be whole statements in braces.

use super::{Global, Image, Kernel};
use crate::{Fault, Reason, Result};

const NEWEST_VERSION: (u32, u32) = (8, 8);
const PROVIDED_FUNCTIONS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

fn invalid(what: impl std::fmt::Display) -> Fault {
    Reason::InvalidSource.expected(format!("PTX error: {what}"))
}

fn tokens(mut text: &str) -> Result<Vec<&str>> {
    let in_word = |it: char| it.is_ascii_alphanumeric() || "_$%.-".contains(it);
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        let closed_by = |end: &str, from: usize| {
            let found = text[from..].find(end).map(|at| from + at + end.len());
            found.ok_or_else(|| invalid("the text ends in a comment or string"))
        };
        let length = match text.as_bytes() {
            [] => return Ok(tokens),
            [b'/', b'/', ..] => 2,
            [b'/', b'*', ..] => closed_by("*/", 2)?,
            [b'"', ..] => closed_by("\"", 1)?,
            [0x80..=0xFF, ..] => return Err(invalid("a character is not ASCII")),
            _ => text.find(|it| !in_word(it)).unwrap_or(text.len()).max(1),
        };
        let token;
        (token, text) = text.split_at(length);
        match token {
            // These end with their line, not with a semicolon.
            "//" | ".loc" | ".file" => text = text.split_once('\n').map_or("", |it| it.1),
            _ if token.starts_with("/*") => {}
            _ => tokens.push(token),
        }
    }
}

/// The bytes of a literal. An address, which only a loader could know, reads as zero.
fn literal(token: &str) -> u64 {
    let token = token.trim_end_matches('U');
    match token.split_at_checked(2) {
        Some(("0x" | "0X" | "0f" | "0F" | "0d" | "0D", digits)) => u64::from_str_radix(digits, 16),
        _ => token.parse::<i128>().map(|value| value as u64),
    }
    .unwrap_or(0)
}

fn after<'a>(tokens: &'a [&'a str], marker: &str) -> Option<&'a [&'a str]> {
    Some(&tokens[tokens.iter().position(|&token| token == marker)? + 1..])
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_alphabetic() || "_$%".contains(first))
}

struct Variable<'a> {
    name: &'a str,
    bytes: usize,
    alignment: usize,
    initial: Vec<u8>,
}

fn variable<'a>(tokens: &[&'a str]) -> Result<Variable<'a>> {
    let bad = || invalid(format_args!("cannot read the declaration `{}`", tokens.join(" ")));
    let (head, values) = tokens.split_at(tokens.iter().take_while(|&&it| it != "=").count());
    let suffix = |token: &str, prefixes: &[&str]| {
        prefixes.iter().find_map(|prefix| token.strip_prefix(prefix)?.parse::<usize>().ok())
    };
    let bits = head.iter().find_map(|token| suffix(token, &[".b", ".u", ".s", ".f"]));
    let scalar = bits.filter(|bits| matches!(bits, 8 | 16 | 32 | 64 | 128)).ok_or_else(bad)? / 8;
    let element = scalar * head.iter().find_map(|token| suffix(token, &[".v"])).unwrap_or(1);
    let name = *head.iter().rfind(|token| is_name(token)).ok_or_else(bad)?;

    // After `.ptr`, an alignment describes what is pointed to.
    let own = &head[..head.iter().take_while(|token| !token.starts_with(".ptr")).count()];
    let stated = after(own, ".align").and_then(<[_]>::first).map(|it| literal(it) as usize);
    let mut initial = Vec::new();
    for value in values.split(|&token| token == ",") {
        let Some(token) = value.iter().find(|it| !["=", "{", "}"].contains(it)) else { continue };
        let bits = match (token.parse::<f64>(), head.iter().find(|it| it.starts_with(".f"))) {
            (Ok(decimal), Some(&".f32")) => (decimal as f32).to_bits().into(),
            (Ok(decimal), Some(&".f64")) => decimal.to_bits(),
            _ => literal(token),
        };
        initial.extend(&u128::from(bits).to_le_bytes()[..scalar]);
    }
    let counts = head.windows(2).filter(|pair| pair[0] == "[").map(|pair| literal(pair[1]));
    let declared = counts.fold(element as u64, u64::saturating_mul).min(1 << 48) as usize;
    let (bytes, alignment) = (declared.max(initial.len()), stated.unwrap_or(element));
    let variable = Variable { name, bytes, alignment, initial };
    alignment.is_power_of_two().then_some(variable).ok_or_else(bad)
}

/// Splits off one declaration: its head, its body if it has one, and what follows.
fn declaration<'a>(tokens: &'a [&'a str]) -> Result<[&'a [&'a str]; 3]> {
    let (mut depth, mut opened) = (0_u32, 0);
    for (at, &token) in tokens.iter().enumerate() {
        match (token, depth) {
            (";", 0) => return Ok([&tokens[..at], &[], &tokens[at + 1..]]),
            ("{", 0) => (depth, opened) = (1, at),
            ("{", _) => depth += 1,
            ("}", 0) => return Err(invalid("a closing brace matches nothing")),
            ("}", 1) if !tokens[..opened].contains(&"=") => {
                return Ok([&tokens[..opened], &tokens[opened..at], &tokens[at + 1..]]);
            }
            ("}", _) => depth -= 1,
            _ => {}
        }
    }
    Err(invalid("the text ends inside a statement or block"))
}

fn kernel(head: &[&str], body: &[&str], shared: &[Variable]) -> Result<Kernel> {
    let name = head.first().filter(|it| is_name(it)).ok_or_else(|| invalid("a nameless entry"))?;
    let mut kernel = Kernel { name: (*name).into(), ..Kernel::default() };
    let list = after(head, "(").and_then(|rest| rest.split(|&token| token == ")").next());
    for tokens in list.unwrap_or_default().split(|&it| it == ",").filter(|it| !it.is_empty()) {
        let parameter = variable(tokens)?;
        let start = kernel.argument_bytes().next_multiple_of(parameter.alignment);
        kernel.parameters.push(start..start + parameter.bytes);
    }
    if let Some(bounds) = after(head, ".maxntid").or_else(|| after(head, ".reqntid")) {
        let numbers = bounds.iter().filter(|&&it| it != ",").map_while(|it| it.parse().ok());
        kernel.most_threads = numbers.reduce(u32::saturating_mul);
    }
    for statement in body.split(|&token| token == ";") {
        let own = after(statement, ".shared").map(variable).transpose()?;
        kernel.block_memory += own.map_or(0, |it| it.bytes as u64);
    }
    let outer = shared.iter().filter(|it| body.contains(&it.name));
    kernel.block_memory += outer.map(|it| it.bytes as u64).sum::<u64>();
    Ok(kernel)
}

/// Checks the opening directives, and gives the version and what follows them.
fn preamble<'a>(tokens: &'a [&'a str], architecture: u32) -> Result<((u32, u32), &'a [&'a str])> {
    let [".version", version, ".target", target, rest @ ..] = tokens else {
        return Err(invalid("the text must start with .version and .target"));
    };
    let numbers = version.split_once('.').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
    let numbers = numbers.ok_or_else(|| invalid(format_args!("bad .version {version}")))?;
    if numbers > NEWEST_VERSION {
        return Err(Reason::SourceTooNew.expected(format!("unsupported .version {version}")));
    }
    // A suffix ties the code to that one architecture.
    let wanted = target.strip_prefix("sm_").unwrap_or_default();
    if !wanted.parse().is_ok_and(|it: u32| it <= architecture)
        && wanted != format!("{architecture}a")
    {
        return Err(invalid(format_args!(".target {target} does not run on sm_{architecture}")));
    }
    let mut rest = rest;
    while let [",", _, tail @ ..] | [".address_size", "64", tail @ ..] = rest {
        rest = tail;
    }
    Ok((numbers, rest))
}

/// Reads PTX for a device such as 90 (`sm_90`).
pub fn read_ptx(text: &str, architecture: u32) -> Result<Image> {
    if !text.contains(".version") {
        return Err(Reason::InvalidImage.expected("the image is not PTX, a cubin or a fatbin"));
    }
    let tokens = tokens(text)?;
    let (version, mut rest) = preamble(&tokens, architecture)?;
    let most_argument_bytes = if version >= (8, 1) { 32_764 } else { 4096 };
    let (mut image, mut shared) = (Image::default(), Vec::new());
    while !rest.is_empty() {
        let (head, body);
        [head, body, rest] = declaration(rest)?;
        let linkage = |it: &&&str| [".visible", ".extern", ".weak", ".common"].contains(it);
        let is_whole = body.last().is_none_or(|last| [";", "{", "}", ":"].contains(last));
        match &head[head.iter().take_while(linkage).count()..] {
            [".entry" | ".func", ..] if !is_whole => return Err(invalid("a semicolon is missing")),
            [".entry", head @ ..] if !body.is_empty() => {
                image.kernels.push(kernel(head, body, &shared)?);
            }
            [".func", ..] if head[0] == ".extern" => {
                if !head.iter().any(|token| PROVIDED_FUNCTIONS.contains(token)) {
                    return Err(invalid(format_args!("unresolved `{}`", head.join(" "))));
                }
            }
            [".global" | ".const", tokens @ ..] => {
                let Variable { name, bytes, initial, .. } = variable(tokens)?;
                image.globals.push(Global { name: name.into(), bytes: bytes as u64, initial });
            }
            [".shared", tokens @ ..] => shared.push(variable(tokens)?),
            [".entry" | ".func" | ".section" | ".pragma" | ".alias", ..] => {}
            other => return Err(invalid(format_args!("unexpected `{}`", other.join(" ")))),
        }
    }
    let too_large =
        |it: &&Kernel| it.argument_bytes() > most_argument_bytes || it.block_memory > 48 << 10;
    if let Some(Kernel { name, .. }) = image.kernels.iter().find(too_large) {
        return Err(invalid(format_args!("{name} has too much parameter or static shared space")));
    }
    Ok(image)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = ".version 7.8\n.target sm_80\n.address_size 64 // a comment {\n\
        .visible .global .align 2 .u16 table[4] = {1, -2};\n\
        .visible .entry k(.param .u32 a, .param .align 4 .b8 b[6], .param .u64 .ptr .align 1 c)\n\
        .maxntid 8, 4, 1 { .shared .align 4 .b8 s[256]; ret; }";

    #[test]
    fn declarations_give_layouts_and_initial_bytes() {
        let Image { kernels, globals, .. } = read_ptx(TEXT, 90).unwrap();
        assert_eq!(kernels[0].parameters, [0..4, 4..10, 16..24]);
        assert_eq!((kernels[0].block_memory, kernels[0].most_threads), (256, Some(32)));
        assert_eq!((globals[0].bytes, &*globals[0].initial), (8, &[1, 0, 0xFE, 0xFF][..]));
    }

    #[test]
    fn damaged_or_too_new_text_is_refused() {
        let reason = |text: &str| read_ptx(text, 90).unwrap_err().reason;
        for end in TEXT.find(".entry").unwrap()..TEXT.len() {
            assert_eq!(reason(&TEXT[..end]), Reason::InvalidSource);
        }
        assert_eq!(reason(&TEXT.replace("sm_80", "sm_100")), Reason::InvalidSource);
        assert_eq!(reason(&TEXT.replace("7.8", "9.0")), Reason::SourceTooNew);
    }
}
