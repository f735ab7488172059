//! Why a call fails. Each face has its own numbers for these.

use std::borrow::Cow;

/// The outcome of an operation on the model.
pub type Result<T = ()> = std::result::Result<T, Fault>;

/// The class of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the documentation")]
pub enum Reason {
    InvalidValue,
    InvalidDevice,
    InvalidHandle,
    InvalidContext,
    DestroyedContext,
    OutOfMemory,
    NotInitialized,
    NoDevice,
    InvalidImage,
    InvalidSource,
    SourceTooNew,
    WrongTarget,
    NotFound,
    NotReady,
    PeerAlreadyEnabled,
    PeerNotEnabled,
    AlreadyRegistered,
    NotRegistered,
    NotPermitted,
    NotSupported,
    UnsupportedLimit,
    Internal,
    /// The device was lost, with this code of the face's.
    Lost(u32),
    /// A failure that only one face knows, with its code.
    Other(u32),
}

/// A failed call.
#[derive(Clone, Debug)]
pub struct Fault {
    /// Decides the result code.
    pub reason: Reason,
    /// Whether the caller broke the documented contract.
    pub is_violation: bool,
    /// For error logs and the list of violations.
    pub message: Cow<'static, str>,
}

impl Reason {
    /// A failure that a correct caller may meet.
    pub fn expected(self, message: impl Into<Cow<'static, str>>) -> Fault {
        Fault { reason: self, is_violation: false, message: message.into() }
    }

    /// A failure that only a breach of the contract brings about.
    pub fn violation(self, message: impl Into<Cow<'static, str>>) -> Fault {
        Fault { is_violation: true, ..self.expected(message) }
    }
}

/// Checks a documented rule about a call's arguments.
pub fn require(holds: bool, breach: &'static str) -> Result {
    if holds { Ok(()) } else { Err(Reason::InvalidValue.violation(breach)) }
}
