//! What a kernel may ask of libomp, found by following its calls to the image's imports.
//!
//! Where a call cannot be followed, the kernel is taken to reach every import. That costs only time.

use super::flow::{Flow, Target};
use crate::image::Elf;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use rustc_hash::{FxHashMap, FxHashSet};

/// The search of one kernel gives up after this many instructions.
const MAX_INSTRUCTIONS: usize = 20_000;
const RUNTIME_VERSIONS: [&str; 4] = ["GLIBC_", "GLIBCXX_", "CXXABI_", "GCC_"];

/// A set of things that a kernel may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Needs(u8);

impl Needs {
    pub(super) const NOTHING: Self = Self(0);
    /// It calls libomp, or some library that may.
    const LIBOMP: Self = Self(1);
    /// It creates tasks, or waits for them.
    pub(super) const TASKS: Self = Self(2);
    pub(super) const ASKS_ABOUT_ITS_TASK: Self = Self(4);
    pub(super) const TEAMS: Self = Self(8);

    pub(super) fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn of_import(name: &str) -> Self {
        match name {
            "omp_in_explicit_task" | "omp_in_final" => Self::LIBOMP.and(Self::ASKS_ABOUT_ITS_TASK),
            "__kmpc_fork_teams" => Self::LIBOMP.and(Self::TEAMS),
            _ if name.starts_with("__kmpc_omp_task") => Self::LIBOMP.and(Self::TASKS),
            _ => Self::LIBOMP,
        }
    }
}

/// What the loader puts in a slot.
#[derive(Clone, Copy)]
enum Callee {
    Own(u64),
    Import(Needs),
}

/// A CPU image's code, and what its imports need.
pub(crate) struct Imports<'a> {
    code: Vec<(u64, &'a [u8])>,
    functions: FxHashMap<&'a str, u64>,
    slots: FxHashMap<u64, Callee>,
    /// What all the imports need together, which no kernel can exceed.
    most: Needs,
}

impl<'a> Imports<'a> {
    pub(crate) fn read(elf: &Elf<'a>) -> Self {
        let from_runtimes = runtime_imports(elf);
        let (mut functions, mut most) = (FxHashMap::default(), Needs::NOTHING);
        let mut callees = FxHashMap::default();
        for symbol in elf.dynamic_symbols() {
            let name = symbol.name().unwrap_or_default();
            // The absolute symbols are our own routines, and the weak ones the start-up code's.
            let is_harmless = !symbol.is_undefined()
                || symbol.is_weak()
                || from_runtimes.contains(&symbol.index().0);
            let callee = if symbol.is_definition() {
                functions.insert(name, symbol.address());
                Callee::Own(symbol.address())
            } else if is_harmless {
                Callee::Import(Needs::NOTHING)
            } else {
                Callee::Import(Needs::of_import(name))
            };
            if let Callee::Import(needs) = callee {
                most = most.and(needs);
            }
            callees.insert(symbol.index(), callee);
        }
        // Only the global offset table's slots are constant. A kernel may change any other.
        let tables = [".got", ".got.plt"].map(|name| elf.section_by_name(name));
        let is_constant = |slot: u64| {
            tables.iter().flatten().any(|table| slot.wrapping_sub(table.address()) < table.size())
        };
        let mut slots = FxHashMap::default();
        for (slot, relocation) in elf.dynamic_relocations().into_iter().flatten() {
            if let RelocationTarget::Symbol(index) = relocation.target()
                && is_constant(slot)
                && let Some(callee) = callees.get(&index)
            {
                slots.insert(slot, *callee);
            }
        }
        let executable =
            elf.sections().filter(|section| section.kind() == object::SectionKind::Text);
        let code = executable
            .filter_map(|section| Some((section.address(), section.data().ok()?)))
            .collect();
        Self { code, functions, slots, most }
    }

    pub(super) fn needs_of(&self, kernel: &str) -> Needs {
        self.functions.get(kernel).and_then(|entry| self.search(*entry)).unwrap_or(self.most)
    }

    /// `None` if some call cannot be followed. The bodies of teams and parallel regions are not
    /// searched, since libomp calls them in a team of their own.
    fn search(&self, entry: u64) -> Option<Needs> {
        let (mut needs, mut seen, mut pending) =
            (Needs::NOTHING, FxHashSet::default(), vec![entry]);
        while needs != self.most
            && let Some(address) = pending.pop()
        {
            if !seen.insert(address) {
                continue;
            }
            if seen.len() > MAX_INSTRUCTIONS {
                return None;
            }
            let (flow, next) = self.decode(address)?;
            match flow {
                Flow::Onward => pending.push(next),
                Flow::Stop => {}
                Flow::Unknown => return None,
                Flow::To { target, may_go_on } => {
                    if may_go_on {
                        pending.push(next);
                    }
                    match target {
                        Target::Code(address) => pending.push(address),
                        Target::Slot(slot) => match *self.slots.get(&slot)? {
                            Callee::Own(address) => pending.push(address),
                            Callee::Import(import) => needs = needs.and(import),
                        },
                    }
                }
            }
        }
        Some(needs)
    }

    /// The flow of the instruction at `address`, and the address of the next.
    fn decode(&self, address: u64) -> Option<(Flow, u64)> {
        let inside = |(start, bytes): &(u64, &'a [u8])| {
            bytes.get(usize::try_from(address.checked_sub(*start)?).ok()?..)
        };
        let bytes = self.code.iter().filter_map(inside).find(|bytes| !bytes.is_empty())?;
        decode(bytes, address)
    }
}

#[cfg(target_arch = "x86_64")]
use super::x86::decode;

#[cfg(not(target_arch = "x86_64"))]
fn decode(_bytes: &[u8], _address: u64) -> Option<(Flow, u64)> {
    None
}

/// The indices of the imports that come from the C and C++ runtimes, by their versions.
fn runtime_imports(elf: &Elf<'_>) -> FxHashSet<usize> {
    let Ok(Some(versions)) = elf.elf_section_table().versions(elf.endian(), elf.data()) else {
        return FxHashSet::default();
    };
    let is_a_runtimes = |index: &object::SymbolIndex| {
        let version = versions.version(versions.version_index(elf.endian(), *index).index());
        version.ok().flatten().is_some_and(|version| {
            RUNTIME_VERSIONS.iter().any(|it| version.name().starts_with(it.as_bytes()))
        })
    };
    elf.dynamic_symbols()
        .map(|symbol| symbol.index())
        .filter(is_a_runtimes)
        .map(|index| index.0)
        .collect()
}
