//! `olInit` and `olShutDown`, which count the library's users and own the session.

use crate::abi::errc;
use crate::failure::{Failure, Result, require};
use crate::session::Session;
use crate::{program, queue};
use offload_rt::hal::{in_worker, lock};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex};

struct Users {
    count: usize,
    /// Kept after its shutdown, so that a call racing with that gets an error. Such a call must return
    /// before the next `olInit`, as the manual says.
    newest: Option<Arc<Session>>,
}

static USERS: Mutex<Users> = Mutex::new(Users { count: 0, newest: None });
/// `newest` while it has users. Release pairs with Acquire.
static CURRENT: AtomicPtr<Session> = AtomicPtr::new(std::ptr::null_mut());

#[cold]
fn uninitialized() -> Failure {
    Failure::new(errc::UNINITIALIZED, "call olInit first")
}

pub(crate) fn begin() -> Result<()> {
    let mut users = lock(&USERS);
    if users.count == 0 {
        let generation = users.newest.as_ref().map_or(0, |last| last.generation + 1);
        let session = Arc::new(Session::new(generation));
        CURRENT.store(Arc::as_ptr(users.newest.insert(session)).cast_mut(), Release);
    }
    users.count += 1;
    Ok(())
}

pub(crate) fn end() -> Result<()> {
    require(!in_worker(), errc::INVALID_ARGUMENT, "a host function cannot shut the library down")?;
    let mut users = lock(&USERS);
    users.count = users.count.checked_sub(1).ok_or_else(uninitialized)?;
    let (0, Some(session)) = (users.count, &users.newest) else { return Ok(()) };
    CURRENT.store(std::ptr::null_mut(), Release);
    // Work may use the memory of any back end, so all of it ends before the first one goes.
    let drained = session.open_devices().map(|(_, open)| open.synchronize());
    let drained = offload_rt::Error::collect(drained);
    queue::destroy_all();
    program::destroy_all();
    Ok(offload_rt::Error::collect([drained, session.context.shutdown()])?)
}

/// # Safety
/// The result is dropped before a later session begins.
#[inline]
pub(crate) unsafe fn current<'a>() -> Result<&'a Session> {
    // SAFETY: `USERS` keeps the session until the next one begins, and the caller is done by then.
    unsafe { CURRENT.load(Acquire).as_ref() }.ok_or_else(uninitialized)
}
