//! A warp's registers. An instruction works on whole rows, which spreads its cost over the lanes.

pub(crate) const LANES: usize = 32;

/// One register of each lane.
pub(crate) type Row = [u64; LANES];

/// A bit for each lane.
pub(crate) type Mask = u32;

/// The numbers of the lanes in a mask, from the lowest.
#[inline]
pub(crate) fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// Those of `among` for which `holds` is true.
#[inline]
pub(crate) fn select(among: Mask, holds: impl Fn(usize) -> bool) -> Mask {
    (0..LANES).fold(0, |mask, lane| mask | Mask::from(holds(lane)) << lane) & among
}

/// A row of the running function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Register(pub(crate) u32);

/// Each function has these rows before those that it declares.
impl Register {
    /// The generic address of the function's part of the stack.
    pub(crate) const FRAME: Self = Self(0);
    pub(crate) const CARRY: Self = Self(1);
    /// Takes the results that nobody wants.
    pub(crate) const SINK: Self = Self(2);
    pub(crate) const HIDDEN: u32 = 3;
}

/// The special registers that hold still while a thread runs. They are the first rows of a warp.
pub(crate) const SPECIALS: [&str; 26] = [
    "%tid.x",
    "%tid.y",
    "%tid.z",
    "%ctaid.x",
    "%ctaid.y",
    "%ctaid.z",
    "%ntid.x",
    "%ntid.y",
    "%ntid.z",
    "%nctaid.x",
    "%nctaid.y",
    "%nctaid.z",
    "%laneid",
    "%lanemask_eq",
    "%lanemask_lt",
    "%lanemask_le",
    "%lanemask_gt",
    "%lanemask_ge",
    "%warpid",
    "%nwarpid",
    "%smid",
    "%nsmid",
    "%gridid",
    "%dynamic_smem_size",
    "%total_smem_size",
    "WARP_SZ",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Register(Register),
    /// An index into [`SPECIALS`].
    Special(u32),
    /// An index into the module's constants.
    Constant(u32),
}

impl Source {
    /// Its row, for a function whose first is `base`.
    #[inline]
    pub(crate) fn row<'r>(self, rows: &'r [Row], base: usize, constants: &'r [Row]) -> &'r Row {
        match self {
            Self::Register(Register(index)) => &rows[base + index as usize],
            Self::Special(index) => &rows[index as usize],
            Self::Constant(index) => &constants[index as usize],
        }
    }
}

impl From<Register> for Source {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

/// A warp's rows, as one function sees them. Lanes in different functions may use the same rows,
/// since each touches only its own column.
pub(crate) struct Registers<'a> {
    pub(crate) rows: &'a mut [Row],
    /// The function's first row.
    pub(crate) base: usize,
    pub(crate) constants: &'a [Row],
}

impl Registers<'_> {
    #[inline]
    pub(crate) fn read(&self, source: Source) -> &Row {
        source.row(self.rows, self.base, self.constants)
    }

    #[inline]
    pub(crate) fn write(&mut self, Register(index): Register) -> &mut Row {
        &mut self.rows[self.base + index as usize]
    }

    /// Sets `targets` to a function of `sources`, in the lanes of `mask`.
    #[inline]
    pub(crate) fn map<const IN: usize, const OUT: usize>(
        &mut self,
        mask: Mask,
        targets: [Register; OUT],
        sources: [Source; IN],
        function: impl Fn([u64; IN]) -> [u64; OUT],
    ) {
        if mask != Mask::MAX {
            for lane in lanes(mask) {
                let results = function(sources.map(|source| self.read(source)[lane]));
                for (target, result) in targets.into_iter().zip(results) {
                    self.write(target)[lane] = result;
                }
            }
            return;
        }
        let (inputs, mut outputs) = (sources.map(|source| self.read(source)), [[0; LANES]; OUT]);
        for lane in 0..LANES {
            let results = function(inputs.map(|row| row[lane]));
            for (output, result) in outputs.iter_mut().zip(results) {
                output[lane] = result;
            }
        }
        for (target, output) in targets.into_iter().zip(&outputs) {
            *self.write(target) = *output;
        }
    }
}
