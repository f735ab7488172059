//! The state of one pass over a body.

use crate::root::root;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Attribute, Error, Expr, Ident, Lifetime, Result, Signature};

/// Which copy of the body a pass writes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Copy {
    Native,
    Witness,
}

/// A piece of the body, as Rust and as a constant of the syntax tree.
pub(super) struct Piece {
    pub(super) code: TokenStream,
    pub(super) tree: TokenStream,
}

pub(super) struct Translator<'a> {
    pub(super) copy: Copy,
    pub(super) signature: &'a Signature,
    /// The variables in scope, each with its number.
    pub(super) scope: Vec<(Ident, usize)>,
    pub(super) variables: usize,
    /// The enclosing loops and labelled blocks, outermost first.
    pub(super) targets: Vec<Target>,
    /// The statements that go before the witness. Each gives a value to one of `holders`.
    pub(super) hoisted: Vec<TokenStream>,
    /// The witness's variables, and the entry of the table that each one makes.
    pub(super) holders: Vec<Ident>,
    pub(super) entries: Vec<TokenStream>,
    /// How many assignments and calls it has passed, which may each change something.
    pub(super) effects: usize,
}

pub(super) struct Target {
    pub(super) label: Option<Lifetime>,
    pub(super) is_loop: bool,
}

pub(super) fn refuse<T>(tokens: impl ToTokens, why: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(tokens, why))
}

/// The source line of a token, as a constant.
pub(super) fn line(span: Span) -> TokenStream {
    quote_spanned!(span=> ::core::line!())
}

/// Where a fault at this token is reported.
pub(super) fn site(span: Span) -> TokenStream {
    let (root, line) = (root(Span::call_site()), line(span));
    quote!(&#root::Site { file: ::core::file!(), line: #line })
}

pub(super) fn unzip(pieces: Vec<Piece>) -> (Vec<TokenStream>, Vec<TokenStream>) {
    pieces.into_iter().map(|piece| (piece.code, piece.tree)).unzip()
}

/// The expression without its parentheses, visible or not.
pub(super) fn bare(expression: &Expr) -> &Expr {
    match expression {
        Expr::Paren(paren) => bare(&paren.expr),
        Expr::Group(group) => bare(&group.expr),
        _ => expression,
    }
}

/// A `cfg` within a body reaches a macro unevaluated, so the tree could not follow it.
pub(super) fn check_attributes(attributes: &[Attribute]) -> Result<()> {
    match attributes.iter().find(|attribute| attribute.path().is_ident("cfg")) {
        Some(cfg) => refuse(cfg, "kernels have no `#[cfg]` within; use `if const { cfg!(..) }`"),
        None => Ok(()),
    }
}

/// By Rust's conventions, such a name is a constant or a type.
pub(super) fn is_capitalized(name: &Ident) -> bool {
    name.to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

impl<'a> Translator<'a> {
    pub(super) fn new(copy: Copy, signature: &'a Signature) -> Self {
        let (scope, variables, targets, hoisted, holders, entries, effects) = Default::default();
        Self { copy, signature, scope, variables, targets, hoisted, holders, entries, effects }
    }

    pub(super) fn declare(&mut self, name: &Ident) -> usize {
        self.scope.push((name.clone(), self.variables));
        self.variables += 1;
        self.variables - 1
    }

    /// The number of the variable that a name stands for, as a constant.
    pub(super) fn variable(&self, name: &Ident) -> Option<TokenStream> {
        let alike = self.scope.iter().filter(|(known, _)| known == name);
        let (names, numbers): (Vec<_>, Vec<_>) = alike.cloned().unzip();
        match numbers[..] {
            [] => None,
            [only] => Some(quote!(#only)),
            // A variable from `macro_rules!` need not hide another of its name, so rustc chooses.
            _ => Some(quote!(const { #(let #names = #numbers;)* #name })),
        }
    }

    /// Runs `translate`, and then forgets the variables that it has declared.
    pub(super) fn scoped<T>(&mut self, translate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.len();
        let result = translate(self);
        self.scope.truncate(outer);
        result
    }

    /// Adds an entry to the table, which the function `make` of `Entry` derives from `value`. It
    /// gives the entry's number, and the variable that holds `value` in the witness.
    pub(super) fn entry(&mut self, span: Span, make: &str, value: TokenStream) -> (usize, Ident) {
        let number = self.entries.len();
        let name = format_ident!("__entry{number}", span = span);
        let (root, make) = (root(span), Ident::new(make, span));
        self.hoisted.push(quote!(#name = #value;));
        self.holders.push(name.clone());
        self.entries.push(quote_spanned!(span=> #root::Entry::#make(&#name)));
        (number, name)
    }

    /// An expression that depends on no variable, and is evaluated when the kernel is loaded.
    pub(super) fn constant(&mut self, span: Span, value: TokenStream) -> Piece {
        let (number, name) = self.entry(span, "constant", value.clone());
        let code = if self.copy == Copy::Native { value } else { quote!(#name) };
        Piece { code, tree: quote!(__Expr::Constant(#number)) }
    }

    /// Adds an entry for the type of `code`.
    pub(super) fn typed(&mut self, span: Span, code: TokenStream) -> (usize, TokenStream) {
        let root = root(span);
        let (number, name) = self.entry(span, "type_of", quote!(#root::Inferred::new()));
        match self.copy {
            Copy::Native => (number, code),
            Copy::Witness => (number, quote_spanned!(span=> #name.of(#code))),
        }
    }
}
