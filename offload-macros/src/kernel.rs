//! `#[kernel]`.

use crate::root::root;
use crate::{body, signature};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Error, GenericArgument, ItemFn, PathArguments, PathSegment, Result, ReturnType, Type,
    TypeReference,
};

/// As many as a launch's tuple can have.
const MAX_ARGUMENTS: usize = 16;

const VIEWS: [&str; 5] = ["Row", "Chunk", "Tile", "Tile2", "Tile3"];

pub(crate) fn expand(function: &ItemFn) -> Result<TokenStream> {
    let ItemFn { attrs, vis, sig, .. } = function;
    if let ReturnType::Type(_, ty) = &sig.output {
        let why =
            "a kernel returns nothing; write to a parameter such as `&mut T` or `&mut Sum<T>`";
        return Err(Error::new_spanned(ty, why));
    }
    let parameters = signature::parameters(sig)?;
    let types = Vec::from_iter(parameters.iter().map(|parameter| ungrouped(&parameter.ty)));
    check_shape(&types)?;
    let mut launched = Vec::new();
    for ty in &types {
        launched.extend(argument_type(ty)?);
        if launched.len() > MAX_ARGUMENTS {
            let why = "a kernel takes up to 16 arguments; gather some in a struct";
            return Err(Error::new_spanned(ty, why));
        }
    }
    let body::Translation { native, description } = body::translate(function, &parameters)?;

    let (root, name, inputs) = (root(Span::call_site()), &sig.ident, &sig.inputs);
    let (generics, conditions) = (&sig.generics, &sig.generics.where_clause);
    let passed = signature::generic_names(sig);
    let names = Vec::from_iter((0..types.len()).map(|it| format_ident!("argument{it}")));
    let (patterns, wrapped): (Vec<_>, Vec<_>) = (types.iter().zip(&names))
        .map(|(ty, name)| match is_by_value(ty) {
            true => {
                let root = crate::root::root(ty.span());
                (quote!(#root::ByValue(#name)), quote_spanned!(ty.span()=> #root::ByValue<#ty>))
            }
            false => (quote!(#name), quote!(#ty)),
        })
        .unzip();
    let nest =
        |parts: &[TokenStream]| parts.iter().rfold(quote!(()), |rest, it| quote!((#it, #rest)));
    let (pattern, list) = (nest(&patterns), nest(&wrapped));
    let checks = types.iter().zip(&wrapped).map(|(ty, wrapped)| {
        let root = crate::root::root(ty.span());
        quote_spanned!(ty.span()=> #root::is_parameter::<#wrapped>();)
    });
    let attributes = attrs.iter().filter(|attribute| !attribute.path().is_ident("inline"));
    Ok(quote! {
        #(#attributes)*
        #[allow(clippy::type_complexity)]
        #vis fn #name #generics (device: &#root::Device)
            -> #root::Result<#root::Kernel<(#(#launched,)*)>> #conditions
        {
            #[inline(always)]
            #[allow(clippy::too_many_arguments)]
            fn __on_the_cpu #generics (#inputs) #conditions #native

            fn __describe #generics () -> #root::Definition #conditions {
                #(#checks)*
                #description
            }

            // SAFETY: both functions come from one body, which keeps no parameter past its call.
            unsafe {
                #root::load::<#list, _>(
                    device,
                    __describe::<#(#passed),*>,
                    #[inline(always)] |#pattern| __on_the_cpu::<#(#passed),*>(#(#names),*),
                )
            }
        }
    })
}

/// A type that `macro_rules!` has passed on lies in an invisible group.
fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        _ => ty,
    }
}

/// The last part of the type's path, if it has one of these names.
fn named<'a>(ty: &'a Type, names: &[&str]) -> Option<&'a PathSegment> {
    let Type::Path(path) = ungrouped(ty) else { return None };
    path.path.segments.last().filter(|last| names.iter().any(|name| last.ident == name))
}

fn arguments(segment: &PathSegment) -> Vec<&GenericArgument> {
    match &segment.arguments {
        PathArguments::AngleBracketed(list) => list.args.iter().collect(),
        _ => Vec::new(),
    }
}

fn first_type(segment: &PathSegment) -> Result<&Type> {
    match arguments(segment).first() {
        Some(GenericArgument::Type(ty)) => Ok(ungrouped(ty)),
        _ => Err(Error::new_spanned(segment, "name the type of the elements")),
    }
}

fn is_by_value(ty: &Type) -> bool {
    !matches!(ty, Type::Reference(_))
        && named(ty, &["Block", "Item"]).or(named(ty, &VIEWS)).is_none()
}

/// What a launch passes for a parameter of this type, if anything.
fn argument_type(ty: &Type) -> Result<Option<TokenStream>> {
    let root = root(Span::call_site());
    let buffer = |reference: &TypeReference, element: &Type| match reference {
        TypeReference { lifetime: Some(lifetime), .. } => Err(Error::new_spanned(
            lifetime,
            "a buffer is lent for one call; leave the lifetime out",
        )),
        TypeReference { mutability: Some(_), .. } => Ok(Some(quote!(#root::Writes<#element>))),
        _ => Ok(Some(quote!(#root::Reads<#element>))),
    };
    if named(ty, &["Block", "Item"]).is_some() {
        return Ok(None);
    } else if let Some(view) = named(ty, &VIEWS) {
        return match first_type(view)? {
            Type::Reference(reference) => buffer(reference, &reference.elem),
            other => {
                Err(Error::new_spanned(other, "write `&T` to read it, or `&mut T` to write it"))
            }
        };
    }
    let Type::Reference(reference) = ty else { return Ok(Some(quote!(#root::Scalar<#ty>))) };
    match ungrouped(&reference.elem) {
        Type::Slice(_) if reference.mutability.is_some() => Err(Error::new_spanned(
            ty,
            "all threads would share this, and could race; take `&mut T` for the thread's own \
             element, a `Row` or `Tile` of `&mut T` for the block's own, or `&[Atomic<T>]`",
        )),
        Type::Slice(slice) => match named(&slice.elem, &["Atomic"]) {
            Some(atomic) => {
                buffer(reference, &slice.elem)?;
                first_type(atomic).map(|element| Some(quote!(#root::Writes<#element>)))
            }
            None => buffer(reference, &slice.elem),
        },
        element => match named(element, &["Sum", "Min", "Max"]) {
            Some(total) => buffer(reference, first_type(total)?),
            None => buffer(reference, element),
        },
    }
}

/// A launch is divided in one way, so the parameters must agree on it.
fn check_shape(types: &[&Type]) -> Result<()> {
    let all = |names: &[&str]| Vec::from_iter(types.iter().filter_map(|ty| named(ty, names)));
    let (blocks, items, views) = (all(&["Block"]), all(&["Item"]), all(&VIEWS));
    let shape = |view: &PathSegment| {
        let sizes = arguments(view).into_iter().skip(1).map(|it| it.to_token_stream().to_string());
        (view.ident.to_string(), Vec::from_iter(sizes))
    };
    let (culprit, why) = if let [_, second, ..] = blocks[..] {
        (second, "a kernel has one `Block`")
    } else if let ([_], [item, ..]) = (&blocks[..], &items[..]) {
        (*item, "a block has no single item; use `block.index()`, or a tile's `origin()`")
    } else if let ([], [view, ..]) = (&blocks[..], &views[..]) {
        (*view, "a whole block works on this; add the parameter `block: Block`")
    } else if let Some(other) = views.iter().find(|view| shape(view) != shape(views[0])) {
        (*other, "a kernel's rows, chunks and tiles all have one shape; read this one as `&[T]`")
    } else {
        return Ok(());
    };
    Err(Error::new_spanned(culprit, why))
}
