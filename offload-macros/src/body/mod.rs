//! Translating a function's body. `translator` has the state, and `pattern`, `operator`, `call`,
//! `control`, `assertion` and `expression` each add some kinds of syntax to it.

mod assertion;
mod call;
mod control;
mod expression;
mod methods;
mod operator;
mod pattern;
mod translator;
mod whole;

pub(crate) use whole::{Translation, translate};
