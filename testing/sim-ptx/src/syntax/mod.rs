//! PTX text as a tree, with its names unresolved.

mod body;
mod declarations;
mod tokens;
mod tree;

pub(crate) use declarations::parse;
pub(crate) use tree::{Function, Initial, Instruction, Literal, Operand, Statement, Variable};
