//! Messages. Each is one line on standard error, unless diagnostics add call stacks.

pub(crate) use offload_rt::say;
use std::fmt::{self, Display};

/// Why a construct or routine cannot go on.
pub(crate) struct Failure(Box<str>);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    #[cold]
    pub(crate) fn new(why: impl Display) -> Self {
        Self(why.to_string().into())
    }
}

impl From<offload_rt::Error> for Failure {
    fn from(error: offload_rt::Error) -> Self {
        Self::new(error)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The bits of `LIBOMPTARGET_INFO`.
pub(crate) mod topic {
    pub(crate) const ARGUMENTS: u32 = 0x1;
    pub(crate) const FOUND: u32 = 0x2;
    pub(crate) const TABLE: u32 = 0x4;
    pub(crate) const CHANGES: u32 = 0x8;
    pub(crate) const LAUNCHES: u32 = 0x10;
    pub(crate) const TRANSFERS: u32 = 0x20;
    pub(crate) const ABSENT: u32 = 0x40;
}

macro_rules! inform {
    ($topic:ident, $($message:tt)*) => {
        if $crate::settings::informs($crate::report::topic::$topic) {
            $crate::report::say(format_args!($($message)*));
        }
    };
}
pub(crate) use inform;

/// For a routine, which can return an error.
#[inline]
pub(crate) fn or_say<T>(routine: &str, result: Result<T>) -> Option<T> {
    result.map_err(|why| say(format_args!("{routine}: {why}"))).ok()
}
