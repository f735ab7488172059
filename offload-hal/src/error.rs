//! The one error type of the runtime and its back ends.

use std::{borrow::Cow, fmt, sync::Arc};

/// A result whose error is [`Error`] unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for code to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The device, or a budget, has no room for the request.
    OutOfMemory,
    /// A value is wrong in itself, such as an alignment that is not a power of two.
    InvalidArgument,
    /// A copy, fill, slice or launch reaches past the end of its memory.
    OutOfRange,
    /// The device or the kernel does not accept this grid, block or amount of block memory.
    InvalidGeometry,
    /// The arguments of a launch differ in count or size from the kernel's parameters.
    ArgumentMismatch,
    /// A buffer or kernel belongs to another device.
    WrongDevice,
    /// An image is damaged, or is not for this device.
    InvalidImage,
    /// No kernel or global has this name.
    NotFound,
    /// A pointer is foreign, interior or already freed.
    InvalidPointer,
    /// A bare pointer is live on more than one device.
    Ambiguous,
    /// The back end or device that was asked for does not exist here.
    Unavailable,
    /// The device lacks this ability.
    Unsupported,
    /// A callback or host kernel tried to wait for work that cannot end until it has returned.
    WouldDeadlock,
    /// A kernel or callback failed. Its queue takes no more work; the device is still usable.
    Fault,
    /// The device has stopped for good, and none of its work is running.
    DeviceLost,
    /// The back end has been shut down.
    ShutDown,
    /// The handle was inherited through `fork`.
    Forked,
    /// A file could not be read or written.
    Io,
    /// The driver or the operating system failed in some other way.
    Driver,
}

/// A failure: its kind, the call that failed, and the driver's own code if there is one.
pub struct Error(Box<Details>);

impl Clone for Error {
    /// Not inlined, since quick paths hold calls of it that they never make.
    #[cold]
    #[inline(never)]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    call: &'static str,
    message: Cow<'static, str>,
    native_code: Option<i64>,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    others: Vec<Error>,
    report: Option<String>,
}

impl Error {
    /// A failure of `call`. The message says on what, and what to do next.
    #[cold]
    pub fn new(kind: ErrorKind, call: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        let message = message.into();
        let (native_code, cause, others, report) = Default::default();
        Self(Box::new(Details { kind, call, message, native_code, cause, others, report }))
    }

    /// A failure described by another error, which [`cause`](Self::cause) gives back.
    #[cold]
    pub fn caused_by(
        kind: ErrorKind,
        call: &'static str,
        cause: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        let mut error = Self::new(kind, call, cause.to_string());
        error.0.cause = Some(Arc::new(cause));
        error
    }

    /// This error as the [fault](ErrorKind::Fault) of a queue that had already accepted the work.
    /// The loss of the device stays what it is.
    #[must_use]
    pub fn into_fault(self, call: &'static str) -> Self {
        if self.kind() == ErrorKind::DeviceLost {
            return self;
        }
        let native_code = self.native_code();
        let mut fault = Self::caused_by(ErrorKind::Fault, call, self);
        fault.0.native_code = native_code;
        fault
    }

    /// Adds the driver's own result code.
    #[must_use]
    pub fn with_native_code(mut self, code: i64) -> Self {
        self.0.native_code = Some(code);
        self
    }

    /// Appends `note` to the message.
    #[must_use]
    pub fn with_note(mut self, note: impl fmt::Display) -> Self {
        self.0.message = format!("{}; {note}", self.0.message).into();
        self
    }

    /// Sets the [report](Self::report).
    #[must_use]
    pub fn with_report(mut self, report: String) -> Self {
        self.0.report = Some(report);
        self
    }

    /// Keeps the error of a clean-up that ran because of this one, if it failed too.
    #[must_use]
    pub fn with_cleanup(mut self, cleanup: Result<()>) -> Self {
        if let Err(mut other) = cleanup {
            let rest = std::mem::take(&mut other.0.others);
            self.0.others.push(other);
            self.0.others.extend(rest);
        }
        self
    }

    /// Runs through every result, and returns the first error with the rest attached.
    pub fn collect(results: impl IntoIterator<Item = Result<()>>) -> Result<()> {
        let errors = results.into_iter().filter_map(Result::err);
        errors.reduce(|first, next| first.with_cleanup(Err(next))).map_or(Ok(()), Err)
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The driver function or runtime operation that failed.
    pub fn call(&self) -> &'static str {
        self.0.call
    }

    /// The driver's own result code.
    pub fn native_code(&self) -> Option<i64> {
        self.0.native_code
    }

    /// The typed details behind this error, if they are a `T`.
    pub fn cause<T: std::error::Error + 'static>(&self) -> Option<&T> {
        self.0.cause.as_deref()?.downcast_ref()
    }

    /// Lines of call stacks that diagnostics have added. They are displayed after the message.
    pub fn report(&self) -> Option<&str> {
        self.0.report.as_deref()
    }

    /// Further failures of the same call, such as those of its clean-up.
    pub fn others(&self) -> &[Error] {
        &self.0.others
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed: {}", self.0.call, self.0.message)?;
        if let Some(code) = self.0.native_code {
            write!(f, " (code {code})")?;
        }
        self.0.others.iter().try_for_each(|other| write!(f, "; also {other}"))?;
        self.report().map_or(Ok(()), |report| write!(f, "\n{report}"))
    }
}

// `main` and `unwrap` print this form, so it reads as a message.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn collecting_keeps_every_error_in_order() {
        let failure = |call| Error::new(ErrorKind::Driver, call, "no");
        let nested = failure("b").with_cleanup(Err(failure("c").with_native_code(7)));
        let all = Error::collect([Ok(()), Err(failure("a")), Err(nested)]).unwrap_err();
        assert_eq!(all.others().len(), 2);
        assert_eq!(all.to_string(), "a failed: no; also b failed: no; also c failed: no (code 7)");
    }
}
