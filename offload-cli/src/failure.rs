//! How a command fails, which decides the exit status.

use offload_rt::ErrorKind;

pub enum Failure {
    /// It ran, and the answer is no.
    Negative(String),
    /// It could not run.
    BadInput(String),
    /// Another program could not be started, with the status that a shell would give.
    NotStarted(u8, String),
}

impl From<offload_rt::Error> for Failure {
    fn from(error: offload_rt::Error) -> Self {
        match error.kind() {
            ErrorKind::Fault | ErrorKind::DeviceLost | ErrorKind::Driver => {
                Self::Negative(error.to_string())
            }
            _ => Self::BadInput(error.to_string()),
        }
    }
}
