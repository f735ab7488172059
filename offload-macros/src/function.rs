//! `#[function]`.
//!
//! Besides the function it declares a struct of the same name. Types and functions have separate
//! namespaces, so any `use` of the function also brings the struct, which describes it.

use crate::root::root;
use crate::{body, signature};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ItemFn, Result, ReturnType, Type};

pub(crate) fn expand(function: &ItemFn) -> Result<TokenStream> {
    let ItemFn { attrs, vis, sig, .. } = function;
    let parameters = signature::parameters(sig)?;
    let body::Translation { native, description } = body::translate(function, &parameters)?;
    let (name, output, checked) = (&sig.ident, &sig.output, check_output(&sig.output));
    let root = root(Span::call_site());
    let (declared, arguments, conditions) = sig.generics.split_for_impl();
    let (generics, type_names) = (&sig.generics, sig.generics.type_params().map(|it| &it.ident));
    let types = Vec::from_iter(parameters.iter().map(|parameter| &*parameter.ty));
    let as_operator = operator(function, &types);
    let attributes = attrs.iter().filter(|attribute| !attribute.path().is_ident("inline"));
    Ok(quote! {
        #(#attributes)*
        #[inline(always)]
        #vis #sig #native

        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code, missing_debug_implementations)]
        #vis struct #name #generics #conditions {
            types: ::core::marker::PhantomData<fn() -> (#(#type_names,)*)>,
        }

        #[doc(hidden)]
        #[allow(dead_code, clippy::too_many_arguments)]
        impl #declared #name #arguments #conditions {
            #vis const HELPER: Self = Self { types: ::core::marker::PhantomData };

            #vis fn marked_with_the_function_attribute(&self, #(_: #types),*) #output {
                ::core::unreachable!("a witness never runs")
            }
        }

        impl #declared #root::Describe for #name #arguments #conditions {
            fn describe() -> #root::Definition {
                #checked
                #description
            }
        }

        #as_operator
    })
}

/// A result may come from one of several places, and only plain data can do so on a GPU.
fn check_output(output: &ReturnType) -> TokenStream {
    let ReturnType::Type(_, ty) = output else { return TokenStream::new() };
    let root = root(ty.span());
    quote_spanned!(ty.span()=> let _ = <#ty as #root::Value>::TYPE;)
}

/// Lets a function of one or two plain values be a kernel's type argument.
fn operator(function: &ItemFn, types: &[&Type]) -> Option<TokenStream> {
    let ReturnType::Type(_, output) = &function.sig.output else { return None };
    let name_of_trait = match types.len() {
        1 => quote!(UnaryFunction),
        2 => quote!(BinaryFunction),
        _ => return None,
    };
    let is_plain = |ty: &&Type| {
        let words = quote!(#ty).to_string();
        !words.contains('&') && !words.split_whitespace().any(|word| word == "impl")
    };
    types.iter().all(is_plain).then(|| {
        let (root, name) = (root(Span::call_site()), &function.sig.ident);
        let (declared, arguments, conditions) = function.sig.generics.split_for_impl();
        let generics = signature::generic_names(&function.sig);
        let operands = Vec::from_iter((0..types.len()).map(|it| format_ident!("operand{it}")));
        quote! {
            impl #declared #root::#name_of_trait<#(#types,)* #output> for #name #arguments
            #conditions
            {
                #[inline(always)]
                fn apply(#(#operands: #types),*) -> #output {
                    #name::<#(#generics),*>(#(#operands),*)
                }
            }
        }
    })
}
