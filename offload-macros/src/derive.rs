//! `#[derive(Value)]`.

use crate::root::root;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Result, parse_quote};

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        let why = "kernels have no enums or unions; use a struct, or integer constants";
        return Err(Error::new(input.ident.span(), why));
    };
    let (root, name) = (root(Span::call_site()), &input.ident);
    let mut generics = input.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#root::Value));
    }
    let (declared, arguments, conditions) = generics.split_for_impl();
    let members = Vec::from_iter(data.fields.members());
    let fields = data.fields.iter().zip(&members).map(|(field, member)| {
        let (ty, name) = (&field.ty, member.to_token_stream().to_string());
        let described = quote_spanned!(ty.span()=> <#ty as #root::Value>::TYPE);
        quote! {
            #root::Field {
                name: #name,
                offset: ::core::mem::offset_of!(Self, #member),
                ty: #described,
            }
        }
    });
    Ok(quote! {
        impl #declared #root::Value for #name #arguments #conditions {
            const TYPE: &'static #root::Type = &#root::Type {
                layout: ::core::alloc::Layout::new::<Self>(),
                form: #root::Form::Record(&[#(#fields),*]),
            };

            fn push_bits(self, bits: &mut ::std::vec::Vec<u64>) {
                #(#root::Value::push_bits(self.#members, bits);)*
            }
        }

        impl #declared #root::AValueOfAKernelCannotImplementDeref for #name #arguments #conditions {}
    })
}
