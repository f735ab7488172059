//! How long a kernel needs a buffer to be.

/// The least length of a buffer, in elements: a product of factors, and then a constant added.
///
/// ```
/// use offload_rt::Len;
///
/// let row_starts = Len::ITEMS.plus(1);
/// let matrix = Len::argument(0).times_argument(1);
/// let bins = Len::fixed(256);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Len {
    per_item: bool,
    /// How many times each argument is a factor.
    powers: [u8; Self::MAX_ARGUMENTS],
    /// An index past `powers` was named.
    out_of_range: bool,
    times: u64,
    plus: u64,
}

impl Len {
    const MAX_ARGUMENTS: usize = 16;

    /// One element for each item of the launch.
    pub const ITEMS: Self = Self { per_item: true, ..Self::fixed(1) };

    /// This many elements, whatever the launch.
    pub const fn fixed(elements: u64) -> Self {
        let powers = [0; Self::MAX_ARGUMENTS];
        Self { per_item: false, powers, out_of_range: false, times: elements, plus: 0 }
    }

    /// As many elements as the integer argument at `index` of the signature says.
    pub const fn argument(index: usize) -> Self {
        Self::fixed(1).times_argument(index)
    }

    /// Multiplies the product by a constant.
    pub const fn times(self, factor: u64) -> Self {
        Self { times: self.times.saturating_mul(factor), ..self }
    }

    /// Multiplies the product by the integer argument at `index` of the signature.
    pub const fn times_argument(mut self, index: usize) -> Self {
        if index < Self::MAX_ARGUMENTS {
            self.powers[index] = self.powers[index].saturating_add(1);
        } else {
            self.out_of_range = true;
        }
        self
    }

    /// Adds a constant, after all factors.
    pub const fn plus(self, elements: u64) -> Self {
        Self { plus: self.plus.saturating_add(elements), ..self }
    }

    /// The indices of the arguments that are factors, with repeats.
    pub(super) fn arguments(&self) -> impl Iterator<Item = usize> {
        let repeated =
            |(index, power): (usize, &u8)| std::iter::repeat_n(index, usize::from(*power));
        self.powers
            .iter()
            .enumerate()
            .flat_map(repeated)
            .chain(self.out_of_range.then_some(usize::MAX))
    }

    /// It saturates, and no buffer is that long.
    #[inline]
    pub(super) fn evaluate(&self, items: u64, argument: impl Fn(usize) -> u64) -> u64 {
        let mut product = self.times.saturating_mul(if self.per_item { items } else { 1 });
        if self.powers != [0; Self::MAX_ARGUMENTS] {
            product = self.arguments().map(argument).fold(product, u64::saturating_mul);
        }
        product.saturating_add(self.plus)
    }
}
