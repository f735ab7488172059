//! The order of the passes.

use super::selector::Selector;
use super::{flow, registers, text, vectors};
use crate::Kernel;

/// Gives a module of PTX 6.0 with one entry point, for `sm_70` and later.
pub fn emit(kernel: &Kernel) -> String {
    let mut program = Selector::new(kernel).select();
    registers::remove_dead_code(&mut program);
    vectors::join(&mut program.code);
    registers::coalesce(&mut program);
    flow::simplify(&mut program);
    text::print(kernel, &program)
}
