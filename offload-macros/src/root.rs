//! The path by which generated code reaches the language.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;

/// The module of everything that generated code names. rustc reports an unmet bound at `span`.
pub(crate) fn root(span: Span) -> TokenStream {
    // The language's own crate writes its maths in the language, and lies below `offload_rt`.
    match std::env::var("CARGO_CRATE_NAME").as_deref() {
        Ok("offload_kernel") => quote_spanned!(span=> crate::generated),
        _ => quote_spanned!(span=> ::offload_rt::lang::generated),
    }
}
