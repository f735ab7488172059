//! What a kernel's declaration promises, and the launches that it allows.

use super::arguments::Bound;
use super::parameters::{Declaration, Role};
use crate::raw::EnvironmentLayout;
use crate::{Coverage, Environment, ErrorKind, Geometry, Parameters, Result, raw};
use offload_hal::ArgumentPack;
use std::marker::PhantomData;

/// Where a kernel takes the number of items, as a 64-bit integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ItemCount {
    /// After the declared parameters.
    #[default]
    Last,
    /// Before them.
    First,
    /// Nowhere. The kernel must stay in bounds by other means.
    Omitted,
}

/// How much a launch covers. A plain `usize` is a number of items, with the geometry left open.
/// So are `[width, height]` and `[width, height, depth]`, where x varies fastest.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    pub(crate) items: u64,
    /// Width, height and depth, whose product is `items`.
    #[cfg_attr(not(feature = "kernels"), expect(dead_code))]
    pub(super) extent: [u64; 3],
    pub(super) geometry: Option<Geometry>,
    pub(super) environment: Option<Environment<'a>>,
}

impl<'a> Launch<'a> {
    /// `items` items with a geometry of your own.
    pub fn new(items: usize, geometry: Geometry) -> Self {
        Self { geometry: Some(geometry), ..items.into() }
    }

    /// Asks for more than the signature does. The kernel must [take](Signature::environment) it.
    #[must_use]
    pub fn with(self, environment: Environment<'a>) -> Self {
        Self { environment: Some(environment), ..self }
    }
}

impl From<usize> for Launch<'_> {
    #[inline]
    fn from(items: usize) -> Self {
        [items, 1, 1].into()
    }
}

impl From<[usize; 2]> for Launch<'_> {
    #[inline]
    fn from([width, height]: [usize; 2]) -> Self {
        [width, height, 1].into()
    }
}

impl From<[usize; 3]> for Launch<'_> {
    #[inline]
    fn from(extent: [usize; 3]) -> Self {
        let extent = extent.map(|len| len as u64);
        // It saturates, and no buffer is that long.
        let items = extent[0].saturating_mul(extent[1]).saturating_mul(extent[2]);
        Self { items, extent, geometry: None, environment: None }
    }
}

/// A kernel's parameters, and the geometries that it tolerates.
///
/// By default it takes the item count last, is [strided](Coverage::Strided), accepts any
/// one-dimensional geometry, and needs no block memory.
#[derive(Debug)]
#[must_use]
pub struct Signature<P> {
    pub(super) untyped: UntypedSignature,
    parameters: PhantomData<fn(P) -> P>,
}

/// A signature without its types.
#[derive(Clone, Debug)]
pub(crate) struct UntypedSignature {
    declarations: Vec<Declaration>,
    item_count: ItemCount,
    coverage: Coverage,
    block: Option<[u32; 3]>,
    axes: usize,
    block_memory: u32,
    /// The least bytes a block of the reduction buffer, if the kernel takes an environment.
    environment: Option<u32>,
}

impl<P: Parameters> Signature<P> {
    /// A signature with this tuple of parameters.
    pub fn new(parameters: P) -> Self {
        let untyped = UntypedSignature {
            declarations: parameters.declarations(),
            item_count: ItemCount::default(),
            coverage: Coverage::default(),
            block: None,
            axes: 1,
            block_memory: 0,
            environment: None,
        };
        Self { untyped, parameters: PhantomData }
    }

    /// Where the kernel takes the number of items.
    pub fn item_count(mut self, position: ItemCount) -> Self {
        self.untyped.item_count = position;
        self
    }

    /// How its threads find their items.
    pub fn coverage(mut self, coverage: Coverage) -> Self {
        self.untyped.coverage = coverage;
        self
    }

    /// The only block shape that it tolerates.
    pub fn block(mut self, shape: [u32; 3]) -> Self {
        self.untyped.block = Some(shape);
        self
    }

    /// How many axes its geometry may use: x alone, x and y, or all three.
    pub fn axes(mut self, count: usize) -> Self {
        self.untyped.axes = count.clamp(1, 3);
        self
    }

    /// The least dynamic block memory that it needs.
    pub fn block_memory(mut self, bytes: u32) -> Self {
        self.untyped.block_memory = bytes;
        self
    }

    /// It takes an `offload_environment` before all else, and tolerates whatever a launch asks
    /// for there beyond what this signature needs.
    pub fn environment(self) -> Self {
        let bytes = self.untyped.environment.unwrap_or(0);
        self.reduction(bytes)
    }

    /// It takes an [environment](Self::environment), with a reduction buffer of at least this
    /// many bytes for each block.
    pub fn reduction(mut self, bytes: u32) -> Self {
        self.untyped.environment = Some(bytes);
        self
    }
}

impl UntypedSignature {
    /// The size of each argument as the kernel gets it.
    pub(super) fn sizes(&self) -> Vec<usize> {
        let count_at = |position| (self.item_count == position).then_some(size_of::<u64>());
        let declared = self.declarations.iter().map(|declared| declared.layout.size());
        let environment = self.environment.map(|_| EnvironmentLayout::BYTES);
        environment
            .into_iter()
            .chain(count_at(ItemCount::First))
            .chain(declared)
            .chain(count_at(ItemCount::Last))
            .collect()
    }

    /// Checks the signature against itself and against the image.
    pub(super) fn check(&self, kernel: &raw::Kernel) -> Result<()> {
        let is_integer = |index: usize| {
            matches!(
                self.declarations.get(index),
                Some(Declaration { role: Role::Scalar(Some(_)), .. })
            )
        };
        for (index, Declaration { layout, role }) in self.declarations.iter().enumerate() {
            let why = match role {
                Role::Buffer(_, len, _) if !len.arguments().all(is_integer) => {
                    "has a length that names an argument which is not an integer"
                }
                _ if layout.align() > 64 => "is aligned to more than 64 bytes",
                _ => continue,
            };
            let why = format!("parameter {index} of the signature {why}");
            return Err(kernel.refuse(ErrorKind::InvalidArgument, why));
        }
        kernel.check_sizes(self.sizes().into_iter())
    }

    #[inline]
    pub(crate) fn geometry(&self, kernel: &raw::Kernel, launch: &Launch<'_>) -> Result<Geometry> {
        let Some(geometry) = launch.geometry else {
            let chosen = kernel.geometry_for(launch.items, self.coverage, self.block)?;
            return Ok(chosen.with_block_memory(self.block_memory));
        };
        let Geometry { grid, block, block_memory, .. } = geometry;
        let needed = || launch.items.div_ceil(geometry.block_threads().max(1));
        let flat_beyond = |shape: [u32; 3]| shape[self.axes..].iter().all(|extent| *extent == 1);
        let why = if let Some(declared) = self.block.filter(|declared| *declared != block) {
            format!("its signature fixes the block at {declared:?}, not {block:?}")
        } else if !flat_beyond(grid) || self.block.is_none() && !flat_beyond(block) {
            format!("its signature allows {} axes, and the geometry uses more", self.axes)
        } else if block_memory < self.block_memory {
            format!("it needs {} bytes of block memory, not {block_memory}", self.block_memory)
        } else if self.coverage == Coverage::ThreadPerItem && geometry.blocks() != needed() {
            format!("a thread for each item takes {} blocks, not {}", needed(), geometry.blocks())
        } else if geometry.blocks() == 0 && launch.items > 0 {
            format!("the grid {grid:?} has no blocks for {} items", launch.items)
        } else {
            return Ok(geometry);
        };
        Err(kernel.refuse(ErrorKind::InvalidGeometry, why))
    }

    /// The environment that the launch asks for, if the kernel takes one. It may change `geometry`.
    #[inline]
    pub(crate) fn environment<'a>(
        &self,
        kernel: &raw::Kernel,
        launch: &Launch<'a>,
        geometry: &mut Geometry,
    ) -> Result<Option<Environment<'a>>> {
        let Some(least) = self.environment else {
            let why = || "its signature takes no environment".into();
            let refusal = |_| Err(kernel.refuse(ErrorKind::ArgumentMismatch, why()));
            return launch.environment.map_or(Ok(None), refusal);
        };
        if least > 0 && geometry.grid == [0, 1, 1] && self.coverage == Coverage::Strided {
            // A reduction over nothing still has a result.
            geometry.grid[0] = 1;
        }
        Ok(Some(launch.environment.unwrap_or_default().at_least(least, self.block_memory)))
    }

    #[inline]
    pub(crate) fn check_lengths<Use: Copy>(
        &self,
        kernel: &raw::Kernel,
        items: u64,
        arguments: &[Bound<'_, Use>],
    ) -> Result<()> {
        let integer = |index: usize| match (self.declarations[index].role, arguments[index]) {
            (Role::Scalar(Some(read)), Bound::Scalar(bytes)) => read(bytes),
            _ => u64::MAX,
        };
        for (index, (argument, declared)) in arguments.iter().zip(&self.declarations).enumerate() {
            if let (Bound::Buffer { len, .. }, Role::Buffer(_, least, size)) =
                (*argument, &declared.role)
            {
                let least = least.evaluate(items, integer);
                if (len as u64) < least {
                    return Err(too_short(kernel, index, len, least, items));
                }
                let bytes = least.saturating_mul(*size as u64);
                if bytes > kernel.device().properties().max_indexed_bytes {
                    return Err(too_long(kernel, index, bytes));
                }
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn pack<Use: Copy>(
        &self,
        items: u64,
        arguments: &[Bound<'_, Use>],
        pack: &mut ArgumentPack,
    ) {
        if self.item_count == ItemCount::First {
            pack.push_word(items);
        }
        for (argument, declared) in arguments.iter().zip(&self.declarations) {
            match *argument {
                Bound::Buffer { address, .. } => pack.push_word(address),
                Bound::Scalar(bytes) => pack.push(bytes, declared.layout.align()),
            };
        }
        if self.item_count == ItemCount::Last {
            pack.push_word(items);
        }
    }
}

#[cold]
pub(super) fn too_short(
    kernel: &raw::Kernel,
    index: usize,
    len: usize,
    least: u64,
    items: u64,
) -> crate::Error {
    let why = match least {
        u64::MAX => format!("the length needed of argument {index} is negative or too large"),
        _ => format!("argument {index} has {len} elements, and {items} items need {least}"),
    };
    kernel.refuse(ErrorKind::OutOfRange, why)
}

#[cold]
fn too_long(kernel: &raw::Kernel, index: usize, bytes: u64) -> crate::Error {
    let most = kernel.device().properties().max_indexed_bytes;
    let why = format!(
        "it would use {bytes} bytes of argument {index}, and its indices wrap past {most}; launch \
         it over slices"
    );
    kernel.refuse(ErrorKind::OutOfRange, why)
}
