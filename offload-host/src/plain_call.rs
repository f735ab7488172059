//! Calling a C function whose number of integer arguments is known only at run time.

use offload_hal::{Arguments, Error, ErrorKind, Result};
use smallvec::SmallVec;

pub(crate) type Function = unsafe extern "C" fn();

/// Up to this many arguments need no assembly.
const PADDED: usize = 16;
const MAX_ARGUMENTS: usize = if cfg!(target_arch = "x86_64") { 8192 } else { PADDED };

pub(crate) type Words = SmallVec<[[u8; 8]; PADDED]>;

fn refuse(why: String) -> Error {
    Error::new(ErrorKind::ArgumentMismatch, "launch", why)
}

#[inline]
pub(crate) fn check_count(count: usize) -> Result<()> {
    let too_many = || refuse(format!("a plain call takes at most {MAX_ARGUMENTS} arguments here"));
    (count <= MAX_ARGUMENTS).then_some(()).ok_or_else(too_many)
}

/// Widens each argument to a 64-bit word.
pub(crate) fn words(arguments: Arguments<'_>) -> Result<Words> {
    check_count(arguments.fields().len())?;
    let widen = |(index, value): (usize, &[u8])| match (value.try_into(), value.try_into()) {
        (Ok(word), _) => Ok(word),
        (_, Ok(half)) => Ok(u64::from(u32::from_ne_bytes(half)).to_ne_bytes()),
        _ => Err(refuse(format!(
            "argument {index} has {} bytes; a plain call takes pointers and integers of 4 or 8",
            value.len()
        ))),
    };
    arguments.values().enumerate().map(widen).collect()
}

/// # Safety
/// `bytes` came from [`words`], and `function` takes that many integers or pointers.
#[inline]
pub(crate) unsafe fn call(function: Function, bytes: &[u8]) {
    let (words, _) = bytes.as_chunks::<8>();
    let word = |index: usize| words.get(index).map_or(0, |word| u64::from_ne_bytes(*word));
    // SAFETY: the caller guarantees that it takes these words. Four go in registers, where the callee
    // never sees the extra ones.
    unsafe {
        if words.len() > 4 {
            return call_with_many(function, words);
        }
        type Short = unsafe extern "C" fn(u64, u64, u64, u64);
        std::mem::transmute::<Function, Short>(function)(word(0), word(1), word(2), word(3));
    }
}

/// # Safety
/// `function` takes as many integers or pointers as there are words.
#[inline(never)]
unsafe fn call_with_many(function: Function, words: &[[u8; 8]]) {
    #[cfg(target_arch = "x86_64")]
    if words.len() > PADDED {
        // SAFETY: there are more than six words, and the caller guarantees that it takes them.
        return unsafe { call_with_stack(function, words) };
    }
    #[rustfmt::skip]
    type Padded = unsafe extern "C" fn(
        u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64,
    );
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] =
        std::array::from_fn(|index| words.get(index).map_or(0, |word| u64::from_ne_bytes(*word)));
    // SAFETY: in the C conventions of 64-bit Linux the caller pops the arguments, and each has a
    // word of its own, so the callee never sees the extra ones.
    unsafe {
        let padded = std::mem::transmute::<Function, Padded>(function);
        padded(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p);
    }
}

/// # Safety
/// As [`call`], with more than six words.
#[cfg(target_arch = "x86_64")]
unsafe fn call_with_stack(function: Function, words: &[[u8; 8]]) {
    let word = |index: usize| u64::from_ne_bytes(words[index]);
    let stacked = &words[6..];
    // SAFETY: System V passes six words in registers and the rest on the stack, last first, with
    // the stack 16-byte aligned at the call. The callee preserves r12, which restores the stack.
    unsafe {
        std::arch::asm!(
            "mov r12, rsp",
            "test r11, 1",
            "jz 2f",
            "push r11",
            "2:",
            "push qword ptr [r10 + 8 * r11 - 8]",
            "dec r11",
            "jnz 2b",
            "call rax",
            "mov rsp, r12",
            in("rax") function,
            in("rdi") word(0),
            in("rsi") word(1),
            in("rdx") word(2),
            in("rcx") word(3),
            in("r8") word(4),
            in("r9") word(5),
            in("r10") stacked.as_ptr(),
            in("r11") stacked.len(),
            out("r12") _,
            clobber_abi("C"),
        );
    }
}
