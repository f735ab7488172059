//! What a compiler says of the source, for messages: where a construct is, and what an item is called.

use offload_rt::hal::c_text;
use std::ffi::c_char;
use std::fmt;
use std::ptr::NonNull;

/// Where a construct is in the source. It may be null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Site(*const Location);

#[repr(C)]
struct Location {
    _flags: [i32; 4],
    /// `;file;function;line;column;;`
    text: *const c_char,
}

/// What a list item is called in the source. It may be null.
///
/// clang writes `;expression;file;line;column;;`, and flang `;file;expression;line;column;;`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Name(pub(crate) *const c_char);

/// What stands in a field that the compiler had nothing for.
const UNKNOWN: &str = "unknown";

impl Site {
    pub(crate) const UNKNOWN: Self = Self(std::ptr::null());

    /// The place in words, if the compiler gave it.
    pub(crate) fn describe(self) -> Option<String> {
        // SAFETY: a site is null or comes from the compiler, whose text is null or a C string.
        let text = unsafe { c_text(self.0.as_ref()?.text) }?.to_string_lossy();
        match Vec::from_iter(text.split(';'))[..] {
            [_, UNKNOWN, ..] => None,
            // flang gives this in place of the file.
            [_, "FIRModule", function, line, ..] => Some(format!("line {line} in {function}")),
            [_, file, function, line, column, ..] => {
                Some(format!("{file}:{line}:{column} in {function}"))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            self.describe().as_deref().unwrap_or("an unknown place (compile with -g to see it)"),
        )
    }
}

/// The place that a kernel's name spells: `__omp_offloading_DEVICE_FILE_FUNCTION_lLINE`.
pub(crate) fn place_of_kernel(name: &str) -> Option<String> {
    let (function, line) =
        name.strip_prefix("__omp_offloading_")?.splitn(3, '_').nth(2)?.rsplit_once("_l")?;
    // flang puts a capital before each part of a procedure's name, and names are in lower case.
    let function = match function.strip_prefix("_Q") {
        Some("Qmain") => "the main program",
        Some(fortran) => fortran.rsplit(char::is_uppercase).next()?,
        None => function,
    };
    Some(format!("line {} in {function}", line.split('_').next()?))
}

impl Name {
    pub(crate) const UNKNOWN: Self = Self(std::ptr::null());

    pub(crate) fn is_missing(self) -> bool {
        self.0.is_null()
    }

    /// flang's path is absolute or starts with a dot, as no expression does. For a variable in an
    /// included file it writes `loc(…)`, with no name.
    pub(crate) fn is_from_flang(self) -> bool {
        // SAFETY: a name is null or one of the compiler's C strings.
        let bytes = unsafe { c_text(self.0) }.map_or(&[][..], std::ffi::CStr::to_bytes);
        matches!(bytes, [b';', b'/' | b'.', ..] | [b'l', b'o', b'c', b'(', ..])
    }

    /// Every Fortran construct asks for this, so the C library's fast search passes over the path.
    fn field(&self) -> Option<&[u8]> {
        let mut start = NonNull::new(self.0.cast_mut())?;
        // SAFETY: the name is one of the compiler's C strings, and so is what follows a `;` in it.
        let field = unsafe {
            for _ in 0..if self.is_from_flang() { 2 } else { 1 } {
                start = NonNull::new(libc::strchr(start.as_ptr(), b';'.into()))?.add(1);
            }
            let end = libc::strchrnul(start.as_ptr(), b';'.into());
            std::slice::from_raw_parts(start.as_ptr().cast(), end.addr() - start.addr().get())
        };
        (field != UNKNOWN.as_bytes()).then_some(field)
    }

    pub(crate) fn is_known(self) -> bool {
        self.field().is_some()
    }

    #[cold]
    pub(crate) fn expression(self) -> Option<String> {
        let text = String::from_utf8_lossy(self.field()?);
        Some(if self.is_from_flang() { without_kinds(&text) } else { text.into_owned() })
    }
}

/// flang writes the subscript in `a(2)` as `2_8`.
fn without_kinds(expression: &str) -> String {
    let words =
        expression.split_inclusive(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let plain = |word: &str| match word.starts_with(|first: char| first.is_ascii_digit()) {
        true => word.replace("_8", ""),
        false => word.to_owned(),
    };
    words.map(plain).collect()
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.expression() {
            Some(expression) => write!(f, "`{expression}`"),
            None => f.write_str("a variable"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compilers_names_are_read() {
        let names = [
            c";s.f;a.c;1;2;;",
            c";/src/a.f90;mesh_8(2_8)%p;3;4;;",
            c";/src/a.f90;unknown;3;4;;",
            c";unknown;unknown;0;0;;",
        ];
        let read = names.map(|name| Name(name.as_ptr()).to_string());
        assert_eq!(read, ["`s.f`", "`mesh_8(2)%p`", "a variable", "a variable"]);
    }

    #[test]
    fn a_name_without_its_field_is_unknown() {
        let names = [c"loc(\"a.inc\":1:2)", c";/src/a.f90", c""].map(|name| Name(name.as_ptr()));
        assert!(!names.into_iter().chain([Name::UNKNOWN]).any(Name::is_known));
    }

    #[test]
    fn a_kernels_name_gives_its_place() {
        let place = |name| place_of_kernel(&format!("__omp_offloading_fe00_12ab_{name}")).unwrap();
        assert_eq!(place("add_left_l12_2"), "line 12 in add_left");
        assert_eq!(place("_QMfieldsPstep_one_l7"), "line 7 in step_one");
        assert_eq!(place("_QQmain_l30"), "line 30 in the main program");
    }
}
