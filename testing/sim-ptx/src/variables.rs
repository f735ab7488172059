//! A module's variables in global, constant and block memory.

use crate::address::{SLOT_BYTES, Space};
use crate::syntax::{Initial, Variable};
use crate::{Allocation, LoadError, Residence};
use std::alloc::{Layout, alloc_zeroed, dealloc};

/// A variable in global or constant memory. Each loaded module has its own.
#[derive(Debug)]
pub struct Global {
    /// Its symbol.
    pub name: String,
    pub(crate) allocation: Allocation,
    layout: Layout,
}

impl Global {
    pub(crate) fn zeroed(variable: &Variable<'_>) -> Result<Self, LoadError> {
        let Variable { name, bytes, align, .. } = *variable;
        let too_large = || LoadError::invalid(variable.line, format!("no room for {name}"));
        // The extra byte keeps variables apart, so that an overrun reaches no neighbour.
        let layout = Layout::from_size_align(bytes as usize + 1, align as usize);
        let layout = layout.map_err(|_| too_large())?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc_zeroed(layout) }.expose_provenance() as u64;
        if start == 0 {
            return Err(too_large());
        }
        let is_constant = variable.space == Space::Constant;
        let residence = if is_constant { Residence::ReadOnly } else { Residence::Device };
        let allocation = Allocation { start, bytes, host: start, residence };
        Ok(Self { name: name.into(), allocation, layout })
    }

    pub(crate) fn initialize(
        &mut self,
        variable: &Variable<'_>,
        mut address_of: impl FnMut(&str) -> Option<u64>,
    ) -> Result<(), LoadError> {
        let start = std::ptr::with_exposed_provenance_mut(self.address() as usize);
        // SAFETY: the bytes are this value's, and no kernel runs while the module loads.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start, self.bytes() as usize) };
        let scalars = bytes.chunks_exact_mut(variable.scalar.bytes() as usize);
        for (scalar, initial) in scalars.zip(&variable.initial) {
            let word = match *initial {
                Initial::Literal(literal) => literal.bits(variable.scalar),
                Initial::Address { name, offset, mask } => {
                    let unknown =
                        || LoadError::invalid(variable.line, format!("{name} is unknown"));
                    let address = address_of(name).ok_or_else(unknown)?.wrapping_add(offset);
                    (address & mask) >> mask.trailing_zeros()
                }
            };
            scalar.copy_from_slice(&u128::from(word).to_le_bytes()[..scalar.len()]);
        }
        Ok(())
    }

    /// Its address, both on the device and in this process.
    pub fn address(&self) -> u64 {
        self.allocation.start
    }

    /// Its size.
    pub fn bytes(&self) -> u64 {
        self.allocation.bytes
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        let start = std::ptr::with_exposed_provenance_mut(self.address() as usize);
        // SAFETY: `zeroed` allocated it with this layout.
        unsafe { dealloc(start, self.layout) };
    }
}

/// A variable in block memory.
#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) name: String,
    /// Its address in the shared space. It has the alignment that was asked for, and no more.
    pub(crate) start: u64,
    pub(crate) bytes: u64,
}

/// The variables in block memory, by slot. The first is the launch's dynamic memory.
#[derive(Debug)]
pub(crate) struct SharedLayout(pub(crate) Vec<Shared>);

impl SharedLayout {
    pub(crate) const DYNAMIC: usize = 0;
    const MOST_ALIGNED: u64 = 1 << 10;

    pub(crate) fn new(variables: &[Variable<'_>]) -> Self {
        let dynamic = variables.iter().filter(|it| it.space == Space::Shared && it.is_extern);
        let align = dynamic.map(|it| it.align).fold(16, u64::max).min(Self::MOST_ALIGNED);
        let name = "the dynamic block memory".into();
        Self(vec![Shared { name, start: Self::middle(Self::DYNAMIC) + align, bytes: 0 }])
    }

    /// Variables start here, so that an index a little below zero stays in their slot too.
    fn middle(slot: usize) -> u64 {
        slot as u64 * SLOT_BYTES + SLOT_BYTES / 2
    }

    /// Gives the variable's slot.
    pub(crate) fn add(&mut self, variable: &Variable<'_>) -> Result<usize, LoadError> {
        let Variable { name, line, bytes, align, .. } = *variable;
        if variable.is_extern {
            return Ok(Self::DYNAMIC);
        }
        let start = Self::middle(self.0.len()) + align;
        if bytes + align > SLOT_BYTES / 2 || start > u32::MAX.into() {
            return Err(LoadError::invalid(line, format!("{name} does not fit in block memory")));
        }
        self.0.push(Shared { name: format!("`{name}`"), start, bytes });
        Ok(self.0.len() - 1)
    }
}
