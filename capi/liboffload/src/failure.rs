//! Errors, and the reports that callers get of them.

use crate::abi::{CONSTANTS, Report, errc};
use offload_rt::hal::lock;
use offload_rt::{Error, ErrorKind};
use std::collections::VecDeque;
use std::fmt::Display;
use std::ptr::NonNull;
use std::sync::Mutex;

/// The API has no call that frees a report. So past this many of one code, the oldest gets the new
/// details: its pointer and its code stay valid for good, and memory stays bounded.
const KEPT_REPORTS: usize = 256;
const DETAILS_BYTES: usize = 4096;

pub(crate) struct Failure(Box<(u32, String)>);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[repr(C)]
struct Record {
    report: Report,
    text: [u8; DETAILS_BYTES],
}

struct Kept(NonNull<Record>);

// SAFETY: a record is never freed, and is written only under the lock of its list.
unsafe impl Send for Kept {}

impl Failure {
    #[cold]
    pub(crate) fn new(code: u32, details: impl Display) -> Self {
        Self(Box::new((code, details.to_string())))
    }

    pub(crate) fn with_note(mut self, note: impl Display) -> Self {
        self.0.1 = format!("{} ({note})", self.0.1);
        self
    }

    pub(crate) fn publish(self) -> *const Report {
        static KEPT: [Mutex<VecDeque<Kept>>; errc::LAST as usize] =
            [const { Mutex::new(VecDeque::new()) }; _];
        let (code, details) = *self.0;
        let mut kept = lock(&KEPT[code as usize]);
        let oldest = (kept.len() == KEPT_REPORTS).then(|| kept.pop_front()).flatten();
        let record = oldest.map_or_else(|| new_record(code), |oldest| oldest.0);
        let length = details.floor_char_boundary(DETAILS_BYTES - 1);
        // SAFETY: the text has room for these bytes and a NUL. Its last byte is always NUL.
        unsafe {
            let text = (&raw mut (*record.as_ptr()).text).cast::<u8>();
            text.copy_from_nonoverlapping(details.as_ptr(), length);
            text.add(length).write(0);
        }
        kept.push_back(Kept(record));
        record.as_ptr().cast()
    }
}

fn new_record(code: u32) -> NonNull<Record> {
    let report = Report { code, details: std::ptr::null() };
    let record = NonNull::from(Box::leak(Box::new(Record { report, text: [0; _] })));
    // SAFETY: the record is new.
    unsafe { (*record.as_ptr()).report.details = (&raw const (*record.as_ptr()).text).cast() };
    record
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (code, details) = &*self.0;
        let named =
            CONSTANTS.iter().find(|(prefix, _, value)| (*prefix, value) == ("OL_ERRC_", code));
        write!(f, "OL_ERRC_{}: {details}", named.map_or("UNKNOWN", |(_, name, _)| name))
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        // The user asked for it, and the program may not look at its results.
        if error.report().is_some() {
            offload_rt::say(&error);
        }
        let code = match error.kind() {
            ErrorKind::OutOfMemory => errc::OUT_OF_RESOURCES,
            ErrorKind::OutOfRange | ErrorKind::InvalidGeometry => errc::INVALID_SIZE,
            ErrorKind::InvalidArgument | ErrorKind::ArgumentMismatch | ErrorKind::WouldDeadlock => {
                errc::INVALID_ARGUMENT
            }
            ErrorKind::WrongDevice | ErrorKind::Unavailable => errc::INVALID_DEVICE,
            ErrorKind::InvalidImage => errc::INVALID_BINARY,
            ErrorKind::NotFound => errc::NOT_FOUND,
            ErrorKind::InvalidPointer => errc::INVALID_ARGUMENT,
            ErrorKind::Unsupported => errc::UNSUPPORTED,
            ErrorKind::ShutDown => errc::UNINITIALIZED,
            _ => errc::BACKEND_FAILURE,
        };
        Self::new(code, error)
    }
}

#[inline]
pub(crate) fn require(holds: bool, code: u32, details: impl Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Failure::new(code, details)) }
}

/// For the parameter of this name in the header.
#[inline]
pub(crate) fn given<T>(value: Option<T>, name: &str) -> Result<T> {
    value.ok_or_else(|| Failure::new(errc::INVALID_NULL_POINTER, format_args!("{name} is null")))
}

#[cold]
pub(crate) fn unknown(what: &str, value: u32) -> Failure {
    Failure::new(errc::INVALID_ENUMERATION, format_args!("{value} is no {what}"))
}
