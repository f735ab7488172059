//! The signature of a kernel or a helper.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, FnArg, GenericParam, Ident, ParenthesizedGenericArguments, PatType, PathArguments,
    Result, Signature, TraitBound, Type, TypeParamBound, parse_quote,
};

/// Refuses what the language lacks, and gives the parameters.
pub(crate) fn parameters(signature: &Signature) -> Result<Vec<&PatType>> {
    let refuse = |tokens: &dyn quote::ToTokens, why| Err(Error::new_spanned(tokens, why));
    if let Some(token) = &signature.unsafety {
        return refuse(token, "kernels have no `unsafe`; remove it");
    } else if let Some(token) = &signature.asyncness {
        return refuse(token, "a kernel cannot be `async`; await its launch instead");
    } else if let Some(token) = &signature.constness {
        return refuse(token, "a kernel's function cannot be `const`; remove it");
    } else if let Some(abi) = &signature.abi {
        return refuse(abi, "a kernel's function has no ABI; remove it");
    } else if let Some(lifetime) = signature.generics.lifetimes().next() {
        return refuse(
            lifetime,
            "a kernel's function returns no reference; leave its lifetimes out",
        );
    }
    let mut closures = FindClosureBound(None);
    closures.visit_generics_mut(&mut signature.generics.clone());
    if let Some(bound) = closures.0 {
        return refuse(&bound, "give the closure's parameter the type `impl Fn(..)` instead");
    }
    let typed = signature.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => Ok(typed),
        FnArg::Receiver(receiver) => Err(Error::new_spanned(
            receiver,
            "kernels call no methods of yours; write a free function",
        )),
    });
    typed.collect()
}

/// The names of the type and constant parameters, to pass them on.
pub(crate) fn generic_names(signature: &Signature) -> Vec<&Ident> {
    let names = signature.generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    });
    names.collect()
}

/// The type as a closure's parameter can have it, with a function pointer for each `impl Fn`.
pub(crate) fn nameable(ty: &Type) -> Result<TokenStream> {
    let (mut ty, mut replace) = (ty.clone(), ReplaceClosures(Ok(())));
    replace.visit_type_mut(&mut ty);
    replace.0.map(|()| quote!(#ty))
}

fn closure_arguments(bound: &TraitBound) -> Option<&ParenthesizedGenericArguments> {
    match &bound.path.segments.last()?.arguments {
        PathArguments::Parenthesized(arguments) => Some(arguments),
        _ => None,
    }
}

struct FindClosureBound(Option<TraitBound>);

impl VisitMut for FindClosureBound {
    fn visit_trait_bound_mut(&mut self, bound: &mut TraitBound) {
        if closure_arguments(bound).is_some() {
            self.0 = Some(bound.clone());
        }
    }
}

struct ReplaceClosures(Result<()>);

impl VisitMut for ReplaceClosures {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let Type::ImplTrait(opaque) = ty else { return visit_mut::visit_type_mut(self, ty) };
        let closure = opaque.bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(bound) => closure_arguments(bound),
            _ => None,
        });
        match closure {
            Some(arguments) => *ty = parse_quote!(fn #arguments),
            None => {
                let why = "only a closure can have an `impl` type here; declare a type parameter";
                self.0 = Err(Error::new_spanned(opaque, why));
            }
        }
    }
}
