//! What a launch passes to a kernel, and how its items are divided among blocks.
//!
//! A launch's *arguments* are a [`Grid`], and then each argument at the next multiple of 8 bytes: a
//! value as it is, and a buffer as its address and its length. The CPU gets them whole, and a GPU
//! the pieces that its code uses.

use crate::value::Type;
use bytemuck::{Pod, Zeroable};

/// The threads of a block, unless the kernel says otherwise. Every device allows this many.
pub(crate) const DEFAULT_THREADS: usize = 128;

/// What each block works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
    /// The kernel takes no block, and runs once for each item.
    Items,
    /// Nothing in particular: there is a block for each item.
    Blocks,
    /// A row.
    Rows,
    /// A run of items.
    Chunks,
    /// A tile.
    Tiles {
        /// How many coordinates a position has.
        axes: usize,
        /// The size of a whole tile.
        size: [usize; 3],
    },
}

/// How a reduction over the launch combines values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combination {
    /// It adds them.
    Sum,
    /// It keeps the lesser.
    Min,
    /// It keeps the greater.
    Max,
}

/// What a kernel's parameter is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An `Item`, which has no argument.
    Item,
    /// A `Block` of this many threads, which has no argument.
    Block(usize),
    /// A value.
    Value,
    /// The item's element of a buffer, or the block's.
    Element,
    /// A whole buffer.
    Slice,
    /// The block's part of a buffer.
    View(Division),
    /// The result of a reduction.
    Total(Combination),
}

/// One parameter of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    /// What it is.
    pub role: Role,
    /// Whether its buffer is written.
    pub is_written: bool,
    pub(crate) element: &'static Type,
}

/// All parameters of a kernel.
#[derive(Clone, Debug)]
pub struct Interface {
    pub(crate) parameters: Vec<Argument>,
    pub(crate) division: Division,
    pub(crate) threads: usize,
    pub(crate) totals: usize,
}

/// What all threads know of their launch.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Grid {
    pub(crate) extent: [u64; 3],
    pub(crate) items: u64,
    /// The items of each block but the last, if a block takes a run of them.
    pub(crate) share: u64,
    /// How many items or tiles there are along x and y.
    pub(crate) across: [u64; 2],
    /// For a number below 2³¹, multiplying and then shifting by these divides it by `across`.
    pub(crate) multipliers: [u32; 2],
    pub(crate) shifts: [u32; 2],
    pub(crate) blocks: u64,
    /// The address of a zeroed count, which each block's totals follow at `PARTIALS`.
    pub reduction: u64,
    /// The address of three words. The first thread to fail writes its fault's number there, and then
    /// both of `report_as`.
    pub report: u64,
    /// Words that are not zero, and tell whoever reads the report which launch has failed.
    pub report_as: [u32; 2],
}

impl Division {
    /// The division of a kernel that has one more parameter.
    pub(crate) const fn with(self, role: Role) -> Self {
        match (self, role) {
            (Self::Items, Role::Block(_)) => Self::Blocks,
            (_, Role::View(own)) => own,
            _ => self,
        }
    }

    pub(crate) const fn axes(self) -> usize {
        match self {
            Self::Tiles { axes, .. } => axes,
            _ => 1,
        }
    }
}

impl Argument {
    /// The size of its value, or of an element of its buffer.
    pub fn element_size(&self) -> usize {
        self.element.layout.size()
    }

    /// The bytes that it takes among the arguments.
    pub(crate) const fn bytes(&self) -> usize {
        match self.role {
            Role::Item | Role::Block(_) => 0,
            Role::Value => self.element.layout.size().next_multiple_of(8),
            _ => 16,
        }
    }
}

impl Grid {
    /// Where the blocks' parts of the totals start in the reduction buffer.
    pub(crate) const PARTIALS: u64 = 64;
    /// The bytes of one block's part of one total.
    pub(crate) const PARTIAL_BYTES: u64 = 8;
    /// A number of blocks, a row's width and a run's length are at most this, so each fits 31 bits.
    pub(crate) const LIMIT: u64 = i32::MAX as u64;

    /// How many items the launch has.
    #[inline]
    pub fn items(&self) -> u64 {
        self.items
    }

    /// How many blocks have work.
    #[inline]
    pub fn blocks(&self) -> u64 {
        self.blocks
    }
}

impl Interface {
    /// The most blocks of a kernel that reduces its items. Its results depend on this.
    const MAX_REDUCING_BLOCKS: u64 = 2048;
    /// A thread takes at least this many items of a run, so that what its block does once is cheap.
    const LEAST_PER_THREAD: u64 = 16;

    pub(crate) fn new(parameters: Vec<Argument>) -> Self {
        let (mut division, mut threads, mut totals) = (Division::Items, DEFAULT_THREADS, 0);
        for parameter in &parameters {
            division = division.with(parameter.role);
            match parameter.role {
                Role::Block(count) => threads = count,
                Role::Total(_) => totals += 1,
                _ => {}
            }
        }
        Self { parameters, division, threads, totals }
    }

    /// The parameters that a launch passes an argument for.
    pub fn arguments(&self) -> impl Iterator<Item = &Argument> {
        self.parameters.iter().filter(|it| !matches!(it.role, Role::Item | Role::Block(_)))
    }

    /// The size of the arguments.
    pub fn bytes(&self) -> usize {
        size_of::<Grid>() + self.parameters.iter().map(Argument::bytes).sum::<usize>()
    }

    /// How many threads a block has.
    #[inline]
    pub fn threads(&self) -> u32 {
        self.threads as u32
    }

    /// The bytes that each block needs in the reduction buffer.
    #[inline]
    pub fn reduction_bytes(&self) -> u32 {
        self.totals as u32 * Grid::PARTIAL_BYTES as u32
    }

    /// How many elements a buffer must have.
    #[inline]
    pub fn least_len(&self, argument: &Argument, grid: &Grid) -> u64 {
        match argument.role {
            Role::Element if self.division != Division::Items => grid.blocks,
            Role::Element | Role::View(_) => grid.items,
            Role::Total(_) => 1,
            _ => 0,
        }
    }

    /// Divides a launch into blocks, or says why it is too large. `chunks` is how many runs fill the
    /// device. On the CPU, blocks of items are just the units that its cores share.
    #[inline]
    pub fn grid(&self, extent: [u64; 3], chunks: u64, is_cpu: bool) -> Result<Grid, &'static str> {
        let [width, height, depth] = extent;
        let rows = height.checked_mul(depth);
        let items = rows.and_then(|rows| rows.checked_mul(width));
        let (Some(rows), Some(items)) = (rows, items) else { return Err("its extent overflows") };
        let threads = self.threads as u64;
        let run = |most: u64| {
            let rounds = items.div_ceil(most).div_ceil(threads);
            rounds.saturating_mul(threads).max(threads * Self::LEAST_PER_THREAD)
        };
        let mut grid = Grid { extent, items, across: [width, height], ..Grid::default() };
        grid.share = match self.division {
            Division::Items if self.totals > 0 => run(Self::MAX_REDUCING_BLOCKS),
            // A core's run then starts on a cache line, unless there are few items to share.
            Division::Items if is_cpu => (items / 1024).next_power_of_two().min(64),
            Division::Items => threads,
            Division::Chunks => run(chunks).min(1 << 30),
            _ => 1,
        };
        grid.blocks = match self.division {
            _ if items == 0 && self.division != Division::Rows => 0,
            Division::Rows if width > Grid::LIMIT => {
                return Err("a row has up to 2³¹ − 1 elements");
            }
            Division::Rows => rows,
            Division::Tiles { size, .. } => {
                let along = |axis: usize| extent[axis].div_ceil(size[axis] as u64);
                grid.across = [along(0), along(1)];
                along(0) * along(1) * along(2)
            }
            _ => items.div_ceil(grid.share),
        };
        if grid.blocks > Grid::LIMIT || !is_cpu && grid.share > Grid::LIMIT {
            return Err("it needs more than 2³¹ − 1 blocks");
        }
        if rows > 1 && items > 0 {
            let needs_positions = self.parameters.iter().any(|it| it.role == Role::Item);
            if needs_positions && !is_cpu && items > Grid::LIMIT {
                return Err("on a GPU, an `Item` with several axes allows up to 2³¹ − 1 items");
            }
            for (axis, divisor) in grid.across.into_iter().enumerate() {
                let shift = 31 + divisor.min(Grid::LIMIT).next_power_of_two().ilog2();
                (grid.multipliers[axis], grid.shifts[axis]) =
                    ((1u64 << shift).div_ceil(divisor) as u32, shift);
            }
        }
        Ok(grid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiplying_and_shifting_divides_exactly() {
        let interface = Interface::new(Vec::new());
        let edges = (0..31).flat_map(|bits| [-1, 0, 1].map(|it| ((1i64 << bits) + it) as u64));
        for width in edges.chain([7, 1000, 123_456_789, Grid::LIMIT]).filter(|width| *width > 0) {
            let grid = interface.grid([width, 2, 1], 1, true).unwrap();
            let last = Grid::LIMIT / width * width;
            for number in [0, width - 1, width, last - 1, last, Grid::LIMIT] {
                let quotient = (number * u64::from(grid.multipliers[0])) >> grid.shifts[0];
                assert_eq!(quotient, number / width, "{number} / {width}");
            }
        }
    }
}
