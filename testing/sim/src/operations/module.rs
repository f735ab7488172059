//! Loading and unloading images, and finding their kernels and variables.

use crate::image::{Global, Image};
use crate::lease::check_unused;
use crate::objects::memory::{ALIGNMENT, Region};
use crate::objects::module::Module;
use crate::pages::Pages;
use crate::stand_in::StandIn;
use crate::{Function, Handle, MemoryKind, Model, Program, Reason, Result, State, unknown_handle};
use std::collections::BTreeMap;
use std::sync::Arc;

fn global_in_model(device: usize, global: &Global) -> Result<Region> {
    let pages = Pages::new(global.bytes, ALIGNMENT)?;
    pages.write(&global.initial);
    Ok(Region::new(MemoryKind::Global, device, pages.start, global.bytes, Arc::new(pages)))
}

impl Model {
    /// Loads an image. One that brings no code of its own gets a CPU build that stands in.
    pub fn load_module(&self, device: usize, mut image: Image) -> Result<Handle> {
        let builds = self.lock().builds.clone();
        let code = match image.code.take() {
            Some(code) => code,
            None => Arc::new(StandIn::for_image(&image, &builds)?),
        };
        let place = |global: &Global| match code.global(&global.name, global.bytes)? {
            None => global_in_model(device, global),
            Some(host) => {
                let lease = Arc::new(code.clone());
                Ok(Region::new(MemoryKind::Global, device, host, global.bytes, lease))
            }
        };
        let regions = image.globals.iter().map(place).collect::<Result<Vec<_>>>()?;
        let program = |kernel| Program { kernel, code: code.clone() };
        let programs: Vec<_> = image.kernels.into_iter().map(program).collect();

        let mut state = self.lock();
        let module = state.new_handle();
        let (mut functions, mut globals) = (BTreeMap::new(), BTreeMap::new());
        for program in programs.into_iter().map(Arc::new) {
            let handle = state.new_handle();
            functions.insert(program.kernel.name.clone(), handle);
            let function = Function { device, program, dynamic_memory_limit: None, module };
            state.functions.insert(handle, function);
        }
        for (global, region) in image.globals.into_iter().zip(regions) {
            globals.insert(global.name, region.host);
            state.regions.insert(region.host, region);
        }
        state.modules.insert(module, Module { device, in_use: Arc::new(()), functions, globals });
        Ok(module)
    }
}

fn named(table: &BTreeMap<String, u64>, name: &str) -> Result<u64> {
    table.get(name).copied().ok_or(Reason::NotFound.expected("the module has no such name"))
}

impl State {
    fn module(&self, handle: Handle) -> Result<&Module> {
        self.modules.get(&handle).ok_or_else(|| unknown_handle("module", handle))
    }

    /// Checks a handle, and says whose it is.
    pub fn module_device(&self, handle: Handle) -> Result<usize> {
        Ok(self.module(handle)?.device)
    }

    /// Unloads a module at once, with its functions and globals.
    pub fn unload_module(&mut self, handle: Handle) -> Result {
        let module = self.module(handle)?;
        check_unused(&module.in_use)?;
        let globals: Vec<_> = module.globals.values().copied().collect();
        globals.iter().try_for_each(|address| check_unused(&self.regions[address].lease))?;
        for address in &globals {
            self.regions.remove(address);
        }
        self.functions.retain(|_, function| function.module != handle);
        self.modules.remove(&handle);
        Ok(())
    }

    /// Finds a kernel by name.
    pub fn find_function(&self, module: Handle, name: &str) -> Result<Handle> {
        named(&self.module(module)?.functions, name)
    }

    /// Finds a variable's address and size.
    pub fn find_global(&self, module: Handle, name: &str) -> Result<(u64, u64)> {
        let address = named(&self.module(module)?.globals, name)?;
        Ok((address, self.regions[&address].bytes))
    }

    /// Checks a handle, and gives what it names.
    pub fn function(&mut self, handle: Handle) -> Result<&mut Function> {
        self.functions.get_mut(&handle).ok_or_else(|| unknown_handle("function", handle))
    }
}
