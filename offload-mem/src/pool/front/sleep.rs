//! Giving back the memory of live blocks while keeping their addresses, and mapping it again.

use super::snapshot::BlockState;
use super::state::Pool;
use crate::pool::cache::ThreadCache;
use crate::pool::central::SleepState;
use crate::pool::interface::{Backing, BackingError, BackingFailures, SleepError, VirtualBacking};

/// What becomes of the bytes in live blocks while a pool sleeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// They are unspecified after the pool wakes.
    Discard,
    /// They are copied to the host's memory, and back when the pool wakes.
    Save,
}

/// Sleep and wake, for a pool on virtual memory.
impl Pool {
    /// Gives all memory back to the backing, and says how many bytes that was. Live blocks keep
    /// their addresses, but nothing may touch them until [`wake`](Self::wake). Meanwhile lookups
    /// and frees work, and allocations are refused. A pool that is asleep already stays as it is.
    ///
    /// # Errors
    /// After [`SleepError::Unmapping`] the pool is asleep, and waking it maps those addresses again
    /// only if they hold a block. After any other error it is awake, with
    /// its blocks untouched.
    pub fn sleep(&self, contents: Contents) -> Result<u64, SleepError> {
        let Backing::Virtual(backing) = &self.backing else { return Err(SleepError::NotVirtual) };
        self.wait_for_pending_frees()?;
        let mut session = self.session();
        if !session.begin_change(SleepState::Awake) {
            return Ok(0);
        }
        drop(session);
        self.for_each_cache(ThreadCache::close);
        let has_retired = self.snapshot().iter().any(|entry| entry.state == BlockState::Pending);
        let mut session = self.session();
        session.wait_while(|central| central.usage.callers > 0);
        let reserved = session.central().usage.reserved;
        let prepared = match contents {
            _ if has_retired || !session.central().pending.is_empty() => {
                Err(SleepError::PendingFrees)
            }
            Contents::Discard => Ok(()),
            Contents::Save => session.save_all(&**backing),
        };
        if let Err(error) = prepared {
            session.end_change(SleepState::Awake);
            return Err(error);
        }
        session.unmap_all(&**backing);
        session.end_change(SleepState::Asleep);
        session.shrink(u64::MAX);
        session.release_empty_ranges();
        BackingFailures::check(session.failures).map(|()| reserved).map_err(SleepError::Unmapping)
    }

    /// Maps memory behind the live blocks again, and restores their contents if those were saved.
    /// A pool that is awake already stays as it is.
    ///
    /// # Errors
    /// After an error the pool is still asleep and has lost nothing, so it can be woken later.
    pub fn wake(&self) -> Result<(), SleepError> {
        let Backing::Virtual(backing) = &self.backing else { return Ok(()) };
        match self.try_to_wake(&**backing) {
            // Blocks whose frees were deferred during the sleep may be all that does not fit.
            Err(SleepError::OutOfMemory { .. }) if self.pending_blocks() > 0 => {
                self.wait_for_pending_frees()?;
                self.try_to_wake(&**backing)
            }
            woken => woken,
        }
    }

    fn try_to_wake(&self, backing: &dyn VirtualBacking) -> Result<(), SleepError> {
        let mut session = self.session();
        session.wait_while(|central| central.sleep_state == SleepState::Changing);
        if session.central().sleep_state == SleepState::Asleep {
            // Blocks that were freed meanwhile need no memory.
            session.shrink(u64::MAX);
        }
        if !session.begin_change(SleepState::Asleep) {
            return Ok(());
        }
        let saved = std::mem::take(&mut session.central().saved);
        let Err(cause) = session.map_all(backing, &saved) else {
            session.end_change(SleepState::Awake);
            return Ok(());
        };
        session.unmap_all(backing);
        let central = session.central();
        central.saved = saved;
        let needed = central.held();
        session.end_change(SleepState::Asleep);
        if matches!(cause, BackingError::OutOfMemory) && session.failures.is_empty() {
            return Err(SleepError::OutOfMemory { needed });
        }
        session.failures.insert(0, cause);
        Err(SleepError::Backing(BackingFailures(session.failures)))
    }

    /// Whether allocations are refused until the pool is woken.
    pub fn is_asleep(&self) -> bool {
        self.central().sleep_state != SleepState::Awake
    }
}
