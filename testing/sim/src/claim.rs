//! Detects two threads inside an object that is not thread-safe.

use crate::Handle;
use crate::sync::lock;
use std::sync::Mutex;

static CLAIMED: Mutex<Vec<Handle>> = Mutex::new(Vec::new());

/// Marks the objects that a call is inside of, while it lives. A call takes it before it can be
/// blocked, so that a test can keep a thread inside.
#[derive(Debug)]
pub struct Claim<'a>(&'a [Handle]);

impl<'a> Claim<'a> {
    /// `None` if another thread is inside one of them.
    pub fn new(handles: &'a [Handle]) -> Option<Self> {
        if !handles.is_empty() {
            let mut claimed = lock(&CLAIMED);
            if handles.iter().any(|handle| claimed.contains(handle)) {
                return None;
            }
            claimed.extend(handles);
        }
        Some(Self(handles))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            lock(&CLAIMED).retain(|handle| !self.0.contains(handle));
        }
    }
}
