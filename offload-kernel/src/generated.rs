//! What the attributes' output names. Nothing else should.

pub use crate::cpu::{ByValue, is_parameter};
pub use crate::definition::{BinaryFunction, Definition, Describe, Entry, Inferred, UnaryFunction};
pub use crate::fault::{Site, fail};
pub use crate::index::{At, Between};
pub use crate::number::{FloatMethods, IntegerMethods, NumberMethods};
pub use crate::syntax::{Arm, Expr, Function, Member, Operator, Pattern, Sequence};
pub use crate::value::{AValueOfAKernelCannotImplementDeref, Field, Form, Type, Value};

/// What each operator becomes.
pub mod operators {
    pub use crate::operators::*;
}

/// What a method's receiver passes through.
pub mod receivers {
    pub use crate::receivers::{AsBuiltin as _, AsNumber as _, AsTotal as _};
}

/// What a callee's name finds if it is not marked `#[function]`.
pub mod fallback {
    /// It cannot describe itself, which rustc then reports.
    #[derive(Debug)]
    pub struct NotMarked;

    /// Any type of this name hides it.
    pub type __Helper = NotMarked;

    impl NotMarked {
        /// As a helper's type has.
        pub const HELPER: Self = Self;
    }
}
