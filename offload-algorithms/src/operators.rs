//! Common operators. Each name is also a type, as in `BinaryMap::new::<add<f32>>`.

use offload_rt::lang::{Number, function};

/// `a + b`. Integers wrap.
#[function]
pub fn add<T: Number>(a: T, b: T) -> T {
    a + b
}

/// The lesser. If one is NaN, the other.
#[function]
pub fn min<T: Number>(a: T, b: T) -> T {
    a.min(b)
}

/// The greater. If one is NaN, the other.
#[function]
pub fn max<T: Number>(a: T, b: T) -> T {
    a.max(b)
}
