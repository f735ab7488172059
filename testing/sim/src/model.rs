//! The one model in each loaded copy of a face, and its life in the process.

use crate::interceptor::Interceptor;
use crate::sync::lock;
use crate::{Admission, Settings, State};
use std::sync::{Mutex, MutexGuard, Once, OnceLock};

static MODEL: OnceLock<Model> = OnceLock::new();

/// The model, set up from the environment at first use.
pub fn model() -> &'static Model {
    model_with(|name| std::env::var(name).ok())
}

pub(crate) fn model_with(variable: impl Fn(&str) -> Option<String>) -> &'static Model {
    MODEL.get_or_init(|| Model::new(Settings::read(variable)))
}

/// The devices, with the operations that may wait. The rest are on [`State`].
#[derive(Debug)]
pub struct Model {
    state: Mutex<State>,
    pub(crate) interceptor: Interceptor,
    pub(crate) violations: Mutex<Vec<String>>,
    strict: bool,
    process: u32,
}

impl Model {
    fn new(settings: Settings) -> Self {
        crate::library::stay_loaded();
        let state = State::new(settings);
        Self {
            strict: state.settings.strict,
            state: Mutex::new(state),
            interceptor: Interceptor::default(),
            violations: Mutex::default(),
            process: std::process::id(),
        }
    }

    /// Locks the objects.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Counts a call that is never made to fail, and waits while it is blocked.
    pub fn count(&self, call: &'static str) {
        self.interceptor.count(call);
    }

    /// Counts a call, waits while it is blocked, and says whether it may run.
    pub fn admit(&self, call: &'static str) -> Admission {
        self.interceptor.admit(call)
    }

    /// Records a breach of the contract of `call`.
    pub fn report(&self, call: &str, breach: &str) {
        let line = format!("{call}: {breach}").replace('\n', " ");
        if self.strict {
            eprintln!("offload-sim: violation: {line}");
            std::process::abort();
        }
        lock(&self.violations).push(line);
    }

    /// Registers the exit hook that the settings ask for. A face calls it when it initialises.
    pub fn prepare_for_exit(&self) {
        static REGISTERED: Once = Once::new();
        extern "C" fn deinitialize() {
            if let Some(model) = own_model() {
                model.interceptor.deinitialize();
            }
        }
        REGISTERED.call_once(|| {
            if self.lock().settings.deinitialize_at_exit {
                // SAFETY: the library stays loaded until the process ends.
                unsafe { libc::atexit(deinitialize) };
            }
        });
    }
}

/// In a forked child, the locks may be held by threads that no longer exist.
fn own_model() -> Option<&'static Model> {
    MODEL.get().filter(|model| model.process == std::process::id())
}

/// Finalisers run after all `atexit` hooks, which may still give things back.
#[used]
#[unsafe(link_section = ".fini_array")]
static CHECK_LEAKS: extern "C" fn() = {
    extern "C" fn check() {
        let Some(state) = own_model().map(Model::lock) else { return };
        if state.settings.check_leaks && !state.handles().is_empty() {
            eprintln!("offload-sim: handles left at exit: {:?}", state.handles());
            // SAFETY: null flushes every stream, which `_exit` would not do.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(1);
            }
        }
    }
    check
};
