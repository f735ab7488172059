//! The lock itself.
//!
//! The favourite sets `is_inside` and then checks `favourite`. A revoker clears `favourite` and then
//! checks `is_inside`. With a [barrier](super::barrier) between each store and load, one of the two
//! sees the other, and gives way.

use super::base::sync::atomic::{AtomicBool, AtomicUsize};
use super::base::sync::{Mutex, MutexGuard};
use super::caller::Caller;
use super::{barrier, base};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{PoisonError, TryLockError};
use std::time::Duration;
use std::{fmt, mem};

/// A revocation costs some microseconds, and each lock without atomics saves some nanoseconds. So
/// even threads that take turns at the worst rate lose little. Loom tries the bias in a test of its own.
const USUAL_STREAK: u32 = if cfg!(loom) { 0 } else { 4096 };

/// The longest that a revoker sleeps between two looks at the favourite.
const LONGEST_PAUSE: Duration = Duration::from_micros(500);

/// A mutex that is biased towards the first thread to lock it `STREAK` times in a row. With a
/// `STREAK` of zero it never is. It ignores poisoning.
pub struct BiasedMutex<T, const STREAK: u32 = USUAL_STREAK> {
    /// It changes only under `shared`.
    favourite: AtomicUsize,
    /// Only the favourite writes it. Release pairs with Acquire, which hands the value over.
    is_inside: AtomicBool,
    /// The lock of everyone else.
    shared: Mutex<Bias>,
    value: UnsafeCell<T>,
}

// SAFETY: one thread at a time reaches the value: the favourite while `is_inside`, or else the holder
// of `shared`.
unsafe impl<T: Send, const STREAK: u32> Sync for BiasedMutex<T, STREAK> {}

// Its users keep what it guards whole across a panic, as they do behind a mutex whose poison they ignore.
impl<T, const STREAK: u32> UnwindSafe for BiasedMutex<T, STREAK> {}
impl<T, const STREAK: u32> RefUnwindSafe for BiasedMutex<T, STREAK> {}

/// How near a caller is to becoming the favourite.
struct Bias {
    candidate: Caller,
    streak: u32,
    /// The candidate has been the favourite, so no other caller ever can be: it may have been
    /// interrupted just as it was about to write `is_inside`.
    is_decided: bool,
    /// The bias has been revoked, and the favourite has not been seen outside since.
    is_draining: bool,
}

/// Holds a [`BiasedMutex`] until it is dropped.
pub struct BiasedGuard<'a, T, const STREAK: u32 = USUAL_STREAK> {
    mutex: &'a BiasedMutex<T, STREAK>,
    /// `None` for the favourite.
    shared: Option<MutexGuard<'a, Bias>>,
    /// It is `Sync` only if `T` is.
    value: PhantomData<&'a mut T>,
}

/// The favourite's hold on the lock, as one word that a call can pass in a register.
pub(crate) struct FavouriteGuard<'a, T, const STREAK: u32 = USUAL_STREAK>(
    &'a BiasedMutex<T, STREAK>,
);

impl Bias {
    const NONE: Self =
        Self { candidate: Caller::NOBODY, streak: 0, is_decided: false, is_draining: false };

    fn count(&mut self, caller: Caller) {
        if caller == self.candidate {
            self.streak = self.streak.saturating_add(1);
        } else if self.is_decided || caller == Caller::ANYONE {
            self.streak = 0;
        } else {
            (self.candidate, self.streak) = (caller, 1);
        }
    }
}

impl<T, const STREAK: u32> BiasedMutex<T, STREAK> {
    /// A mutex with no favourite yet.
    #[cfg(not(loom))]
    pub const fn new(value: T) -> Self {
        Self {
            favourite: AtomicUsize::new(Caller::NOBODY.0),
            is_inside: AtomicBool::new(false),
            shared: Mutex::new(Bias::NONE),
            value: UnsafeCell::new(value),
        }
    }

    /// The same. Loom's types cannot be made in a constant.
    #[cfg(loom)]
    pub fn new(value: T) -> Self {
        Self {
            favourite: AtomicUsize::new(Caller::NOBODY.0),
            is_inside: AtomicBool::new(false),
            shared: Mutex::new(Bias::NONE),
            value: UnsafeCell::new(value),
        }
    }

    /// Blocks until the calling thread holds it.
    #[inline(always)]
    pub fn lock(&self) -> BiasedGuard<'_, T, STREAK> {
        self.lock_as(Caller::this_thread())
    }

    /// Like [`lock`](Self::lock), unless a thread holds it.
    #[inline(always)]
    pub fn try_lock(&self) -> Option<BiasedGuard<'_, T, STREAK>> {
        self.try_lock_as(Caller::this_thread())
    }

    /// The value, which needs no lock behind an exclusive borrow.
    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    #[inline(always)]
    pub(crate) fn lock_as(&self, caller: Caller) -> BiasedGuard<'_, T, STREAK> {
        let shared = if self.enter(caller) { None } else { Some(self.lock_shared(caller)) };
        BiasedGuard { mutex: self, shared, value: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn try_lock_as(&self, caller: Caller) -> Option<BiasedGuard<'_, T, STREAK>> {
        let shared = if self.enter(caller) { None } else { Some(self.try_lock_shared(caller)?) };
        Some(BiasedGuard { mutex: self, shared, value: PhantomData })
    }

    /// The lock if `caller` is the favourite. It calls nothing, so it suits a function's quick path.
    #[inline(always)]
    pub(crate) fn lock_if_favourite(
        &self,
        caller: Caller,
    ) -> Option<FavouriteGuard<'_, T, STREAK>> {
        self.enter(caller).then(|| FavouriteGuard(self))
    }

    /// Takes the lock if `caller` is the favourite, and does not hold it already.
    #[inline(always)]
    fn enter(&self, caller: Caller) -> bool {
        let is_favourite = || self.favourite.load(Relaxed) == caller.0;
        if STREAK == 0 || !is_favourite() || self.is_inside.load(Acquire) {
            std::hint::cold_path();
            return false;
        }
        self.is_inside.store(true, Release);
        barrier::light();
        if !is_favourite() {
            std::hint::cold_path();
            self.is_inside.store(false, Release);
            return false;
        }
        true
    }

    #[inline(never)]
    fn lock_shared(&self, caller: Caller) -> MutexGuard<'_, Bias> {
        let mut bias = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.shut_favourite_out(&mut bias) {
            self.wait_for_favourite(&mut bias);
        }
        bias.count(caller);
        bias
    }

    #[inline(never)]
    fn try_lock_shared(&self, caller: Caller) -> Option<MutexGuard<'_, Bias>> {
        let mut bias = match self.shared.try_lock() {
            Ok(bias) => bias,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        if !self.shut_favourite_out(&mut bias) {
            return None;
        }
        bias.count(caller);
        Some(bias)
    }

    /// Revokes the bias if there is one. It is false while the last favourite is still inside.
    #[inline]
    fn shut_favourite_out(&self, bias: &mut Bias) -> bool {
        if bias.is_decided && self.favourite.load(Relaxed) != Caller::NOBODY.0 {
            self.favourite.store(Caller::NOBODY.0, Relaxed);
            barrier::heavy();
            bias.is_draining = true;
        }
        bias.is_draining = bias.is_draining && self.is_inside.load(Acquire);
        !bias.is_draining
    }

    /// The favourite tells nobody when it leaves. This wait comes once in a revocation, so it polls.
    #[cold]
    fn wait_for_favourite(&self, bias: &mut Bias) {
        let mut pause = Duration::from_nanos(100);
        while !self.shut_favourite_out(bias) {
            if cfg!(loom) || pause < Duration::from_micros(10) {
                base::thread::yield_now();
            } else {
                std::thread::sleep(pause);
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// The bias is granted only here, since until now its holder could have entered a second time.
    #[inline(never)]
    fn unlock_shared(&self, mut bias: MutexGuard<'_, Bias>) {
        if STREAK == 0 || bias.streak < STREAK {
            return;
        }
        bias.streak = 0;
        // A forked child may inherit the flag from a thread that was about to give way.
        if barrier::is_available() && !self.is_inside.load(Acquire) {
            bias.is_decided = true;
            self.favourite.store(bias.candidate.0, Relaxed);
        }
    }
}

impl<T: Default, const STREAK: u32> Default for BiasedMutex<T, STREAK> {
    #[inline]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: fmt::Debug, const STREAK: u32> fmt::Debug for BiasedMutex<T, STREAK> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BiasedMutex").field(&self.try_lock()).finish()
    }
}

impl<T, const STREAK: u32> Deref for BiasedGuard<'_, T, STREAK> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this guard holds the lock.
        unsafe { &*self.mutex.value.get() }
    }
}

impl<T, const STREAK: u32> DerefMut for BiasedGuard<'_, T, STREAK> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds the lock.
        unsafe { &mut *self.mutex.value.get() }
    }
}

impl<T, const STREAK: u32> Drop for BiasedGuard<'_, T, STREAK> {
    #[inline(always)]
    fn drop(&mut self) {
        match mem::take(&mut self.shared) {
            None => self.mutex.is_inside.store(false, Release),
            Some(bias) => {
                std::hint::cold_path();
                self.mutex.unlock_shared(bias);
            }
        }
    }
}

impl<'a, T, const STREAK: u32> FavouriteGuard<'a, T, STREAK> {
    #[inline(always)]
    pub(crate) fn get_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds the lock.
        unsafe { &mut *self.0.value.get() }
    }

    #[inline(always)]
    pub(crate) fn widen(self) -> BiasedGuard<'a, T, STREAK> {
        let mutex = mem::ManuallyDrop::new(self).0;
        BiasedGuard { mutex, shared: None, value: PhantomData }
    }
}

impl<T, const STREAK: u32> Drop for FavouriteGuard<'_, T, STREAK> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.is_inside.store(false, Release);
    }
}

impl<T: fmt::Debug, const STREAK: u32> fmt::Debug for BiasedGuard<'_, T, STREAK> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use std::thread;

    fn is_biased<T, const STREAK: u32>(mutex: &BiasedMutex<T, STREAK>) -> bool {
        mutex.lock().shared.is_none()
    }

    #[test]
    fn a_streak_earns_the_bias_and_a_visitor_revokes_it() {
        let (mutex, can_be) = (BiasedMutex::<(), 3>::new(()), barrier::is_available());
        let streak = || [(); 4].map(|()| is_biased(&mutex));
        assert_eq!(streak(), [false, false, false, can_be]);
        let visit = thread::scope(|threads| threads.spawn(streak).join().unwrap());
        assert_eq!(visit, [false; 4], "only one thread is ever the favourite");
        assert_eq!(streak(), [false, false, false, can_be]);
    }

    #[test]
    fn nobody_gets_the_lock_while_the_favourite_holds_it() {
        let mutex = BiasedMutex::<(), 1>::new(());
        drop(mutex.lock());
        let held = mutex.lock();
        let visitor_gets_it = || {
            thread::scope(|threads| threads.spawn(|| mutex.try_lock().is_some()).join().unwrap())
        };
        assert!(!visitor_gets_it() && !visitor_gets_it() && mutex.try_lock().is_none());
        drop(held);
        assert!(visitor_gets_it());
    }

    #[test]
    fn no_update_is_lost_to_a_revocation() {
        const VISITS: u64 = 20_000;
        let (mutex, is_over) = (BiasedMutex::<u64, 1>::new(0), AtomicBool::new(false));
        let add_one = || {
            let mut count = mutex.lock();
            *count = std::hint::black_box(*count) + 1;
        };
        add_one();
        let mut own = 1;
        thread::scope(|threads| {
            threads.spawn(|| {
                for _ in 0..VISITS {
                    add_one();
                    (0..50).for_each(|_| std::hint::spin_loop());
                }
                is_over.store(true, Relaxed);
            });
            while !is_over.load(Relaxed) {
                add_one();
                own += 1;
            }
        });
        assert_eq!(*mutex.lock(), own + VISITS);
    }
}
