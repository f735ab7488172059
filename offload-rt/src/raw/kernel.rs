//! A kernel, and the checks that every launch of it passes.

use super::module::KeepLoaded;
use super::{Device, Module};
use offload_hal::{Arguments, Convention, Error, ErrorKind, Geometry, KernelInfo, Result};
use std::sync::Arc;

/// How a kernel's threads find their items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coverage {
    /// They loop, so any grid covers any number of items.
    #[default]
    Strided,
    /// Each takes one item, if there is one for it. The grid has just enough blocks.
    ThreadPerItem,
}

/// A kernel of a loaded module, which it keeps loaded.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(super) name: Arc<str>,
    info: KernelInfo,
    pub(super) convention: Convention,
    pub(super) module: Module,
}

impl Module {
    /// Finds a kernel by name.
    pub fn kernel(&self, name: &str, convention: Convention) -> Result<Kernel> {
        let info = self.with("kernel", |module| module.kernel(name, convention))?;
        Ok(Kernel { name: name.into(), info, convention, module: self.clone() })
    }
}

impl Kernel {
    /// Its name in the image.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the image and the device say of it.
    #[inline]
    pub fn info(&self) -> &KernelInfo {
        &self.info
    }

    /// The device that it runs on.
    #[inline]
    pub fn device(&self) -> &Device {
        self.module.device()
    }

    /// A geometry that suits the device for `items` items, with blocks of the given shape if any.
    #[inline]
    pub fn geometry_for(
        &self,
        items: u64,
        coverage: Coverage,
        block: Option<[u32; 3]>,
    ) -> Result<Geometry> {
        let max_blocks = u64::from(self.device().properties().max_grid[0]);
        let block = block.or(self.info.fixed_block).unwrap_or_else(|| {
            let mut threads = u64::from(self.info.preferred_block_threads);
            if coverage == Coverage::ThreadPerItem {
                threads = threads.max(items.div_ceil(max_blocks));
            }
            [threads.min(self.max_block_threads()) as u32, 1, 1]
        });
        let needed = match Geometry::new([1; 3], block).block_threads() {
            0 | 1 => items,
            threads => items.div_ceil(threads),
        };
        let blocks = match coverage {
            Coverage::Strided => needed.min(max_blocks).min(self.info.saturating_blocks.into()),
            Coverage::ThreadPerItem if needed <= max_blocks => needed,
            Coverage::ThreadPerItem => {
                let why = format!("{items} items need {needed} blocks; the limit is {max_blocks}");
                return Err(self.refuse(ErrorKind::InvalidGeometry, why));
            }
        };
        Ok(Geometry::new([blocks as u32, 1, 1], block))
    }

    #[inline]
    fn max_block_threads(&self) -> u64 {
        self.device().properties().max_block_threads.min(self.info.max_block_threads).into()
    }

    #[inline]
    pub(super) fn max_block_memory(&self) -> u32 {
        self.device().properties().max_block_memory.min(self.info.max_block_memory)
    }

    pub(crate) fn keep_loaded(&self) -> KeepLoaded {
        self.module.keep_loaded()
    }

    /// The checks of every launch on `device`, in a queue or in a graph.
    #[inline(always)]
    pub(crate) fn check_launch(
        &self,
        device: &Device,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        if self.device() != device {
            return Err(self.refuse(ErrorKind::WrongDevice, format!("the launch is on {device}")));
        }
        self.check_geometry(geometry)?;
        self.check_arguments(arguments)
    }

    #[inline]
    pub(super) fn check_geometry(&self, geometry: &Geometry) -> Result<()> {
        let limits = self.device().properties();
        let Geometry { grid, block, block_memory, .. } = *geometry;
        let within = |shape: [u32; 3], most: [u32; 3]| (0..3).all(|axis| shape[axis] <= most[axis]);
        let most_threads = self.max_block_threads();
        let most_memory = self.max_block_memory();
        let along = |axis: usize| u64::from(grid[axis]) * u64::from(block[axis]);
        let why = if !within(grid, limits.max_grid) {
            format!("the grid {grid:?} is past the device's {:?}", limits.max_grid)
        } else if !within(block, limits.max_block) {
            format!("the block {block:?} is past the device's {:?}", limits.max_block)
        } else if !(1..=most_threads).contains(&geometry.block_threads()) {
            format!("the block {block:?} must have from 1 to {most_threads} threads")
        } else if let Some(fixed) = self.info.fixed_block.filter(|fixed| *fixed != block) {
            format!("the image fixes the block at {fixed:?}, not {block:?}")
        } else if (0..3).any(|axis| along(axis) > limits.max_axis_threads) {
            let most = limits.max_axis_threads;
            format!("{grid:?} blocks of {block:?} are past the device's {most} threads on an axis")
        } else if block_memory > most_memory {
            format!("{block_memory} bytes of block memory are past the limit of {most_memory}")
        } else {
            return Ok(());
        };
        Err(self.refuse(ErrorKind::InvalidGeometry, why))
    }

    #[inline]
    fn check_arguments(&self, arguments: Arguments<'_>) -> Result<()> {
        let (bytes, most) =
            (arguments.bytes().len(), self.device().properties().max_argument_bytes);
        if bytes > most {
            let why = format!("{bytes} bytes of arguments are past the device's {most}");
            return Err(self.refuse(ErrorKind::ArgumentMismatch, why));
        }
        let fields = arguments.fields();
        let sizes_differ = |sizes: &[usize]| {
            sizes.len() != fields.len()
                || fields.iter().zip(sizes).any(|(it, size)| it.size != *size)
        };
        if self.info.parameter_sizes.as_deref().is_some_and(sizes_differ) {
            return self.check_sizes(fields.iter().map(|field| field.size));
        }
        if let Some(offsets) = self.info.parameter_offsets.as_deref()
            && !self.info.takes_arguments_apart
            && let Some(index) = fields.iter().zip(offsets).position(|(it, at)| it.offset != *at)
        {
            let why = format!(
                "argument {index} is aligned differently in the kernel; align its type alike"
            );
            return Err(self.refuse(ErrorKind::ArgumentMismatch, why));
        }
        Ok(())
    }

    /// Compares the sizes of arguments with the image's parameters, where it tells them.
    #[inline(never)]
    pub(crate) fn check_sizes(&self, sizes: impl Iterator<Item = usize> + Clone) -> Result<()> {
        match &self.info.parameter_sizes {
            Some(expected) if !sizes.clone().eq(expected.iter().copied()) => {
                let given = Vec::from_iter(sizes);
                let why = format!(
                    "it takes {} arguments of sizes {expected:?}, not {} of sizes {given:?}",
                    expected.len(),
                    given.len()
                );
                Err(self.refuse(ErrorKind::ArgumentMismatch, why))
            }
            _ => Ok(()),
        }
    }

    #[cold]
    pub(crate) fn refuse(&self, kind: ErrorKind, why: String) -> Error {
        Error::new(kind, "launch", format!("kernel {:?} on {}: {why}", self.name, self.device()))
    }
}
