//! Runs a module's own SPIR-V, on PoCL.

mod opencl;

use crate::spirv::{self, Contents, Parameter, Signature};
use offload_sim::{Code, Geometry, Launch, Result};
use opencl::{Argument, Cpu, Kernel};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// A module that PoCL has built. Each has its own variables.
#[derive(Debug)]
struct Built {
    spirv: Vec<u8>,
    kernels: BTreeMap<String, (Kernel, Arc<Signature>)>,
    variables: Vec<Variable>,
}

#[derive(Debug)]
struct Variable {
    /// Unless it is hidden.
    name: Option<String>,
    address: u64,
    initial: Vec<u8>,
}

/// A loaded module. A build takes a good part of a second, so it is kept for the next load.
#[derive(Debug)]
pub(crate) struct Loaded {
    cpu: &'static Cpu,
    built: Arc<Built>,
}

/// All builds so far. One that no module shares is idle.
fn builds() -> MutexGuard<'static, Vec<Arc<Built>>> {
    static BUILDS: Mutex<Vec<Arc<Built>>> = Mutex::new(Vec::new());
    BUILDS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Built {
    fn new(cpu: &Cpu, spirv: &[u8], contents: &Contents) -> Result<Self> {
        let program = cpu.build(&contents.with_locator())?;
        let mut kernels = BTreeMap::new();
        for (name, signature) in &contents.signatures {
            kernels.insert(name.clone(), (cpu.kernel(program, name)?, signature.clone()));
        }
        let mut addresses = vec![0_u64; contents.variables.len()];
        if !addresses.is_empty() {
            let places =
                addresses.iter_mut().map(|it| Argument::Pointer(std::ptr::from_mut(it) as u64));
            let alone = Geometry { grid: [1; 3], block: [1; 3], dynamic_memory: 0 };
            // SAFETY: it stores one address through each argument.
            unsafe { cpu.run(&cpu.kernel(program, spirv::LOCATOR)?, alone, places) }?;
        }
        let variables = contents.variables.iter().zip(addresses).map(|(variable, address)| {
            // SAFETY: the variable is there, and no kernel has run on it.
            let initial =
                unsafe { std::slice::from_raw_parts(address as *const u8, variable.bytes) };
            Variable { name: variable.name.clone(), address, initial: initial.into() }
        });
        Ok(Self { spirv: spirv.into(), kernels, variables: variables.collect() })
    }

    /// # Safety
    /// No kernel of it is running.
    unsafe fn reset_variables(&self) {
        for Variable { address, initial, .. } in &self.variables {
            // SAFETY: the variable has that size, and the caller guarantees that it is idle.
            unsafe { (*address as *mut u8).copy_from(initial.as_ptr(), initial.len()) };
        }
    }
}

impl Loaded {
    /// `home` is where PoCL is installed.
    pub(crate) fn new(home: &Path, spirv: &[u8], contents: &Contents) -> Result<Self> {
        static CPU: OnceLock<Result<Cpu>> = OnceLock::new();
        let cpu = CPU.get_or_init(|| Cpu::open(home)).as_ref().map_err(Clone::clone)?;
        let mut builds = builds();
        // `get_mut` also makes all that the last module did with it happen before this.
        let is_idle =
            |built: &mut Arc<Built>| Arc::get_mut(built).is_some_and(|it| it.spirv == spirv);
        let built = match builds.iter_mut().position(is_idle) {
            Some(at) => {
                // SAFETY: no module shares it, and a launch keeps its module.
                unsafe { builds[at].reset_variables() };
                &builds[at]
            }
            None => builds.push_mut(Arc::new(Built::new(cpu, spirv, contents)?)),
        };
        Ok(Self { cpu, built: built.clone() })
    }
}

impl Code for Loaded {
    fn global(&self, name: &str, _bytes: u64) -> Result<Option<u64>> {
        let found = self.built.variables.iter().find(|it| it.name.as_deref() == Some(name));
        Ok(found.map(|variable| variable.address))
    }

    unsafe fn run(&self, launch: &Launch<'_>) -> Result {
        let (kernel, signature) = &self.built.kernels[&launch.kernel.name];
        let mut places = launch.kernel.parameters.iter().cloned();
        let mut next = || &launch.arguments[places.next().expect("each has a place")];
        let arguments = signature.parameters.iter().map(|parameter| match parameter {
            Parameter::Value(_) => Argument::Bytes(next()),
            Parameter::Pointer(_) => Argument::Pointer(u64::from_ne_bytes(
                next().try_into().expect("it has eight bytes"),
            )),
            // Only the sum of such sizes is known here, and no kernel can tell that it has more.
            Parameter::Local => Argument::Local(launch.geometry.dynamic_memory),
        });
        // SAFETY: the caller guarantees that the kernel may be run with these arguments. This
        // driver's addresses are the host's.
        unsafe { self.cpu.run(kernel, launch.geometry, arguments) }
    }
}
