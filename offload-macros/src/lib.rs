//! The attributes of offload's kernel language. Use them through `offload_rt::lang`.
//!
//! A macro sees no types, so each function's body is written out three times:
//!
//! 1. As Rust for the CPU, with operators that wrap and checks that name their line.
//! 2. As a constant syntax tree, which is lowered for a GPU when the kernel is loaded. Its literals,
//!    constants, casts and callees are entries of a table.
//! 3. As a *witness*: the same Rust in a closure that is never called, with those entries in place
//!    of the originals. rustc infers their types there, exactly as it does for the CPU.

mod body;
mod derive;
mod function;
mod kernel;
mod root;
mod signature;

use proc_macro::TokenStream;
use syn::parse::Nothing;
use syn::{DeriveInput, Error, ItemFn, parse_macro_input};

/// Makes a function a kernel. Its name then stands for a function that loads it on a device.
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    kernel::expand(&parse_macro_input!(item as ItemFn))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// Lets kernels call a function, also from other crates. Ordinary Rust can still call it.
#[proc_macro_attribute]
pub fn function(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    function::expand(&parse_macro_input!(item as ItemFn))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// Lets kernels use a struct whose fields they can use.
#[proc_macro_derive(Value)]
pub fn derive_value(item: TokenStream) -> TokenStream {
    derive::expand(&parse_macro_input!(item as DeriveInput))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}
