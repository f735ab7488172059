//! Who asks for a lock.

/// A name that at most one thread has at a time, or else [`ANYONE`](Self::ANYONE).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Caller(pub(super) usize);

impl Caller {
    /// What a lock holds while it has no favourite. No caller has this name.
    pub(super) const NOBODY: Self = Self(0);
    /// It never becomes the favourite.
    pub(crate) const ANYONE: Self = Self(1);
    /// The thread that owns the guarded value, where the lock's user sees to it that there is only one.
    pub(crate) const OWNER: Self = Self(2);

    /// The address of the thread's own storage. A later thread may get it once this one has ended.
    #[inline(always)]
    pub(super) fn this_thread() -> Self {
        Self(thread_address())
    }
}

/// In a shared library a thread-local costs a call, so this reads the thread pointer itself.
#[cfg(all(
    target_os = "linux",
    target_arch = "x86_64",
    target_pointer_width = "64",
    not(any(loom, miri))
))]
#[inline(always)]
fn thread_address() -> usize {
    let address;
    // SAFETY: the ELF ABI keeps the thread pointer in the first word of the `fs` segment. It never
    // changes while the thread lives.
    unsafe {
        std::arch::asm!(
            "mov {}, fs:0",
            out(reg) address,
            options(nomem, nostack, preserves_flags)
        );
    }
    address
}

#[cfg(not(all(
    target_os = "linux",
    target_arch = "x86_64",
    target_pointer_width = "64",
    not(any(loom, miri))
)))]
#[inline(always)]
fn thread_address() -> usize {
    super::base::thread_local! {
        #[allow(clippy::missing_const_for_thread_local, reason = "loom's macro has no such form")]
        static MARK: u8 = 0;
    }
    MARK.try_with(|mark| std::ptr::from_ref(mark).addr()).unwrap_or(Caller::ANYONE.0)
}
