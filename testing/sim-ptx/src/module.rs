//! A loaded module: its code, its kernels and its variables.

use crate::LoadError;
use crate::address::{FUNCTIONS, Space};
use crate::decode::{Linker, Symbol, Uses};
use crate::instruction::{Callee, Instruction, Service};
use crate::registers::Row;
use crate::syntax::{self, Function};
use crate::variables::{Global, SharedLayout};
use std::collections::BTreeSet;
use std::fmt;

/// A loaded module, with its own copy of its variables.
pub struct Module {
    /// The version of PTX that it states, as major and minor.
    pub version: (u32, u32),
    /// The architecture that it states, such as `sm_70`.
    pub target: String,
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) globals: Vec<Global>,
    pub(crate) shared: SharedLayout,
    pub(crate) code: Vec<Instruction>,
    pub(crate) constants: Vec<Row>,
    /// A function's address is `FUNCTIONS` plus its index here.
    pub(crate) functions: Vec<Callee>,
}

/// An entry point.
#[derive(Debug)]
pub struct Kernel {
    /// Its symbol.
    pub name: String,
    /// What it takes.
    pub parameters: Vec<Parameter>,
    /// The bytes of static block memory that it and its callees use.
    pub block_memory: u64,
    /// Its own bound on the threads of a block.
    pub most_threads: Option<u32>,
    pub(crate) required_block: Option<[u32; 3]>,
    pub(crate) function: usize,
    /// The slots of the variables in block memory that it uses.
    pub(crate) shared: BTreeSet<usize>,
}

/// A kernel's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its size.
    pub bytes: u64,
    /// Its alignment.
    pub align: u64,
}

/// Each function once: its definition if it has one, or else its declaration.
fn distinct<'t, 'a>(functions: &'t [Function<'a>]) -> Vec<&'t Function<'a>> {
    let (defined, declared): (Vec<_>, Vec<_>) = functions.iter().partition(|it| it.body.is_some());
    let mut seen = BTreeSet::new();
    defined.into_iter().chain(declared).filter(|function| seen.insert(function.name)).collect()
}

/// The slots of block memory that a function uses, with all functions that it may call.
fn reachable_slots(uses: &[Uses], first: usize, in_tables: &BTreeSet<usize>) -> BTreeSet<usize> {
    let (mut slots, mut seen, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![first]);
    while let Some(function) = pending.pop() {
        if seen.insert(function) {
            slots.extend(&uses[function].slots);
            pending.extend(&uses[function].functions);
            if uses[function].calls_indirectly {
                pending.extend(in_tables);
            }
        }
    }
    slots
}

impl Module {
    /// Reads and decodes PTX.
    pub fn load(text: &str) -> Result<Self, LoadError> {
        let tree = syntax::parse(text)?;
        let mut linker = Linker::new(SharedLayout::new(&tree.variables));
        let mut declared = distinct(&tree.functions);
        declared.retain(|function| tree.aliases.iter().all(|(alias, _)| *alias != function.name));
        for (index, function) in declared.iter().enumerate() {
            linker.symbols.insert(function.name, Symbol::Function(index));
        }
        for (alias, name) in &tree.aliases {
            let known = linker.symbols.get(name).cloned();
            linker.symbols.extend(known.map(|symbol| (*alias, symbol)));
        }
        let (globals, in_tables) = Self::place_variables(&tree.variables, &mut linker)?;

        let (mut functions, mut uses) = (Vec::new(), Vec::new());
        for function in &declared {
            let (callee, used) = match &function.body {
                Some(body) => linker.decode(function, body)?,
                None => (Callee::Service(Self::service(function)?), Uses::default()),
            };
            functions.push(callee);
            uses.push(used);
        }
        let entries = declared.iter().enumerate().filter(|(_, function)| function.is_kernel);
        let kernels = entries.map(|(index, function)| {
            let shared = reachable_slots(&uses, index, &in_tables);
            Kernel::new(function, index, shared, &linker.shared)
        });
        let kernels = kernels.collect();
        let Linker { shared, code, constants, .. } = linker;
        let (version, target) = (tree.version, tree.target.into());
        Ok(Self { version, target, kernels, globals, shared, code, constants, functions })
    }

    fn service(function: &Function<'_>) -> Result<Service, LoadError> {
        let why = format!("unresolved extern function `{}`", function.name);
        Service::named(function.name).ok_or(LoadError::invalid(function.line, why))
    }

    /// Gives the globals, and the functions whose addresses they hold.
    fn place_variables<'a>(
        variables: &[syntax::Variable<'a>],
        linker: &mut Linker<'a>,
    ) -> Result<(Vec<Global>, BTreeSet<usize>), LoadError> {
        let mut globals = Vec::new();
        for variable in variables {
            let symbol = match variable.space {
                Space::Shared => Symbol::Shared(linker.shared.add(variable)?),
                // Naming one that is defined nowhere fails later.
                _ if variable.is_extern => continue,
                _ => Symbol::Fixed(
                    globals.push_mut((Global::zeroed(variable)?, variable)).0.address(),
                ),
            };
            linker.symbols.insert(variable.name, symbol);
        }
        let mut in_tables = BTreeSet::new();
        for (global, variable) in &mut globals {
            global.initialize(variable, |name| match *linker.symbols.get(name)? {
                Symbol::Fixed(address) => Some(address),
                Symbol::Function(index) => {
                    in_tables.insert(index);
                    Some(FUNCTIONS + index as u64)
                }
                _ => None,
            })?;
        }
        Ok((globals.into_iter().map(|(global, _)| global).collect(), in_tables))
    }

    /// Its entry points.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Its variables in global and constant memory.
    pub fn globals(&self) -> &[Global] {
        &self.globals
    }
}

impl Kernel {
    fn new(
        of: &Function<'_>,
        index: usize,
        shared: BTreeSet<usize>,
        layout: &SharedLayout,
    ) -> Self {
        let parameters =
            of.parameters.iter().map(|it| Parameter { bytes: it.bytes, align: it.align });
        let bound = of.required_block.or(of.most_threads);
        Self {
            name: of.name.into(),
            parameters: parameters.collect(),
            block_memory: shared.iter().map(|&slot| layout.0[slot].bytes).sum(),
            most_threads: bound.map(|shape| shape.into_iter().fold(1, u32::saturating_mul)),
            required_block: of.required_block,
            function: index,
            shared,
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("kernels", &self.kernels).finish_non_exhaustive()
    }
}
