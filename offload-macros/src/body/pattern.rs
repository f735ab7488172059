//! Patterns.

use super::translator::{Copy, Piece, Translator, is_capitalized, refuse, unzip};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Member, Pat, PatIdent, PatRange, PatStruct, RangeLimits, Result};

pub(super) fn member(member: &Member) -> TokenStream {
    match member {
        Member::Named(name) => {
            let name = name.to_string();
            quote!(__Member::Name(#name))
        }
        Member::Unnamed(index) => {
            let index = index.index as usize;
            quote!(__Member::Index(#index))
        }
    }
}

/// What a pattern is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    /// It always matches, as in a `let`, so each name in it is a variable.
    Declare,
    /// It is an arm's, where a capitalized name is a constant.
    Test,
}

/// Whether there is a `|` anywhere in it.
pub(super) fn has_alternatives(pattern: &Pat) -> bool {
    match pattern {
        Pat::Or(_) => true,
        Pat::Ident(PatIdent { subpat: Some((_, inner)), .. }) => has_alternatives(inner),
        Pat::Paren(paren) => has_alternatives(&paren.pat),
        Pat::Reference(reference) => has_alternatives(&reference.pat),
        Pat::Tuple(tuple) => tuple.elems.iter().any(has_alternatives),
        Pat::Slice(array) => array.elems.iter().any(has_alternatives),
        Pat::TupleStruct(record) => record.elems.iter().any(has_alternatives),
        Pat::Struct(record) => record.fields.iter().any(|field| has_alternatives(&field.pat)),
        _ => false,
    }
}

impl Translator<'_> {
    /// It also declares the pattern's variables.
    pub(super) fn pattern(&mut self, pattern: &Pat, used: Use) -> Result<Piece> {
        let tree = match pattern {
            Pat::Wild(_) => quote!(__Pattern::Any),
            Pat::Ident(name) if used == Use::Declare || !is_capitalized(&name.ident) => {
                return self.binding(name, used);
            }
            Pat::Ident(PatIdent { subpat: None, .. }) | Pat::Lit(_) | Pat::Path(_) => {
                let value = self.bound_of_pattern(pattern);
                quote!(__Pattern::Equal(#value))
            }
            Pat::Range(range) => self.range_pattern(range),
            Pat::Paren(paren) => {
                let Piece { code, tree } = self.pattern(&paren.pat, used)?;
                return Ok(Piece { code: quote!((#code)), tree });
            }
            Pat::Type(typed) => {
                let (Piece { code, tree }, ty) = (self.pattern(&typed.pat, used)?, &typed.ty);
                return Ok(Piece { code: quote!(#code: #ty), tree });
            }
            Pat::Reference(reference) => {
                let tree = self.pattern(&reference.pat, used)?.tree;
                quote!(__Pattern::Reference(&#tree))
            }
            Pat::Tuple(tuple) => self.parts(&tuple.elems, used)?,
            Pat::Slice(array) => self.parts(&array.elems, used)?,
            Pat::TupleStruct(record) => self.parts(&record.elems, used)?,
            Pat::Struct(record) => self.fields(record, used)?,
            Pat::Or(cases) => {
                let before = self.variables;
                let trees = unzip(self.patterns(&cases.cases, used)?).1;
                if self.variables != before {
                    return refuse(
                        cases,
                        "kernels bind no variable under `|`; write an arm for each",
                    );
                }
                quote!(__Pattern::Or(&[#(#trees),*]))
            }
            Pat::Rest(_) => {
                return refuse(pattern, "kernels have `..` only last; write `_` for each part");
            }
            _ => return refuse(pattern, "kernels lack this pattern; compare in an `if` instead"),
        };
        Ok(Piece { code: pattern.to_token_stream(), tree })
    }

    pub(super) fn patterns<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pat>,
        used: Use,
    ) -> Result<Vec<Piece>> {
        patterns.into_iter().map(|pattern| self.pattern(pattern, used)).collect()
    }

    fn binding(&mut self, binding: &PatIdent, used: Use) -> Result<Piece> {
        if let Some(by_reference) = &binding.by_ref {
            return refuse(
                by_reference,
                "kernels have no `ref`; borrow the value with `&` instead",
            );
        }
        let (inner, code) = match &binding.subpat {
            Some((_, inner)) => (self.pattern(inner, used)?.tree, quote!(#binding)),
            // With `@`, rustc refuses the name of a constant, which the tree would take for a variable.
            None if self.copy == Copy::Witness => (quote!(__Pattern::Any), quote!(#binding @ _)),
            None => (quote!(__Pattern::Any), quote!(#binding)),
        };
        let (variable, is_mutable) = (self.declare(&binding.ident), binding.mutability.is_some());
        let tree = quote! {
            __Pattern::Bind { variable: #variable, is_mutable: #is_mutable, inner: &#inner }
        };
        Ok(Piece { code, tree })
    }

    /// The entry of a number in a pattern. It is not typed there, so it is kept as wide as can be.
    fn bound_of_pattern(&mut self, value: &(impl ToTokens + Spanned)) -> usize {
        let tokens = value.to_token_stream();
        let widened = match syn::parse2(tokens.clone()) {
            Ok(syn::Lit::Int(number)) if number.suffix().is_empty() => {
                quote!(#tokens as i128 as i64)
            }
            _ => tokens,
        };
        self.entry(value.span(), "constant", widened).0
    }

    fn range_pattern(&mut self, range: &PatRange) -> TokenStream {
        let [start, end] = [&range.start, &range.end].map(|bound| match bound {
            Some(bound) => {
                let entry = self.bound_of_pattern(bound);
                quote!(::core::option::Option::Some(#entry))
            }
            None => quote!(::core::option::Option::None),
        });
        let is_inclusive = matches!(range.limits, RangeLimits::Closed(_));
        quote!(__Pattern::Range { start: #start, end: #end, is_inclusive: #is_inclusive })
    }

    fn parts<'p>(
        &mut self,
        parts: impl IntoIterator<Item = &'p Pat>,
        used: Use,
    ) -> Result<TokenStream> {
        let mut parts = Vec::from_iter(parts);
        parts.pop_if(|last| matches!(last, Pat::Rest(_)));
        let trees = unzip(self.patterns(parts, used)?).1;
        let indices = 0..trees.len();
        Ok(quote!(__Pattern::Parts(&[#((__Member::Index(#indices), #trees)),*])))
    }

    fn fields(&mut self, record: &PatStruct, used: Use) -> Result<TokenStream> {
        let trees = unzip(self.patterns(record.fields.iter().map(|field| &*field.pat), used)?).1;
        let members = record.fields.iter().map(|field| member(&field.member));
        Ok(quote!(__Pattern::Parts(&[#((#members, #trees)),*])))
    }
}
