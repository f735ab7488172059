//! A whole function: its two passes, and what they come to.

use super::pattern::Use;
use super::translator::{Copy, Piece, Translator, line, unzip};
use crate::root::root;
use crate::signature::nameable;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{ItemFn, PatType, Result};

pub(crate) struct Translation {
    /// The body for the CPU, with its braces.
    pub(crate) native: TokenStream,
    /// The statements of a function that returns the `Definition`.
    pub(crate) description: TokenStream,
}

pub(crate) fn translate(function: &ItemFn, parameters: &[&PatType]) -> Result<Translation> {
    let pass = |copy| -> Result<(Translator<'_>, Vec<Piece>, Piece)> {
        let mut translator = Translator::new(copy, &function.sig);
        let patterns =
            parameters.iter().map(|parameter| translator.pattern(&parameter.pat, Use::Declare));
        let patterns = patterns.collect::<Result<_>>()?;
        let body = translator.block(&function.block)?;
        Ok((translator, patterns, body))
    };
    let (.., native) = pass(Copy::Native)?;
    let (witness, patterns, body) = pass(Copy::Witness)?;
    let Translator { variables, hoisted, holders, entries, .. } = witness;
    let ((patterns, pattern_trees), Piece { code, tree }) = (unzip(patterns), body);
    let types = parameters.iter().map(|it| nameable(&it.ty)).collect::<Result<Vec<_>>>()?;
    let (root, name) = (root(Span::call_site()), function.sig.ident.unraw().to_string());
    let (output, line) = (&function.sig.output, line(function.sig.ident.span()));

    // As in each closure, `loop {}` keeps the borrow checker from repeating its errors.
    let description = quote! {
        #[allow(warnings, unused, unreachable_code, clippy::all, clippy::pedantic)]
        let definition = {
            use #root::{
                Arm as __Arm, Expr as __Expr, Member as __Member, Operator as __Operator,
                Pattern as __Pattern, Sequence as __Sequence,
            };
            use #root::receivers::*;
            const __SYNTAX: #root::Function = #root::Function {
                name: #name,
                site: #root::Site { file: ::core::file!(), line: #line },
                variables: #variables,
                parameters: &[#(#pattern_trees),*],
                body: #tree,
            };
            #(let #holders;)*
            #(#hoisted)*
            let _ = |#(#patterns: #types),*| #output {
                loop {}
                #code
            };
            #root::Definition { syntax: &__SYNTAX, entries: ::std::vec![#(#entries),*] }
        };
        definition
    };
    let native = native.code;
    let native = quote!({
        #[allow(unused_imports)]
        use #root::receivers::*;
        #[allow(unused_braces, clippy::redundant_closure)]
        #native
    });
    Ok(Translation { native, description })
}
