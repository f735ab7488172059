//! The macros that kernels have. Each one that fails is a fault.

use super::translator::{Piece, Translator, line, refuse, site};
use crate::root::root;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Lit, Macro, Pat, Result, Token, parse_quote_spanned};

impl Translator<'_> {
    pub(super) fn macro_call(&mut self, call: &Macro) -> Result<Piece> {
        let span = call.path.span();
        let name = call.path.segments.last().expect("a path has a segment").ident.to_string();
        let plain = name.strip_prefix("debug_").unwrap_or(&name);
        let operands = match plain {
            "assert" => 1,
            "assert_eq" | "assert_ne" => 2,
            "panic" | "unreachable" | "todo" | "unimplemented" => 0,
            "matches" => return self.expression(&call.parse_body_with(matches)?),
            "println" | "print" | "eprintln" | "dbg" => {
                return refuse(&call.path, "kernels cannot print; write the value to a buffer");
            }
            "vec" => return refuse(&call.path, "kernels cannot allocate; use an array, `[x; N]`"),
            _ => {
                let why = "kernels have no macros but `assert!`, `assert_eq!`, `assert_ne!`, \
                           `panic!`, `unreachable!` and `matches!`; write a `#[function]`";
                return refuse(&call.path, why);
            }
        };
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
        let arguments = Vec::from_iter(arguments);
        let Some((operands, message)) = arguments.split_at_checked(operands) else {
            return refuse(call, "an operand is missing");
        };
        let condition: Expr = match operands {
            [condition] => condition.clone(),
            [a, b] if plain == "assert_eq" => parse_quote_spanned!(span=> (#a) == (#b)),
            [a, b] => parse_quote_spanned!(span=> (#a) != (#b)),
            _ => return Ok(failure(call, &text(message, || format!("{name}! was reached"))?)),
        };
        let source = || Vec::from_iter(operands.iter().map(|it| it.to_token_stream().to_string()));
        let text = text(message, || format!("{name}!({}) failed", source().join(", ")))?;
        let Piece { code: fail, tree: fail_tree } = failure(call, &text);
        let Piece { code: mut holds, tree: mut holds_tree } = self.operand(&condition)?;
        if plain != name {
            let Piece { code, tree } = self.constant(span, quote!(!::core::cfg!(debug_assertions)));
            (holds, holds_tree) =
                (quote!(#code || (#holds)), quote!(__Expr::Or(&#tree, &#holds_tree)));
        }
        let (root, line) = (root(span), line(span));
        Ok(Piece {
            code: quote_spanned!(span=> if #root::operators::fails(#holds) { #fail }),
            tree: quote!(__Expr::If(&#holds_tree, &__Expr::Tuple(&[]), &#fail_tree, #line)),
        })
    }
}

fn text(message: &[Expr], default: impl FnOnce() -> String) -> Result<String> {
    match message {
        [] => Ok(default()),
        [Expr::Lit(ExprLit { lit: Lit::Str(text), .. })] if !text.value().contains('{') => {
            Ok(text.value())
        }
        [first, ..] => refuse(first, "a kernel cannot format values; give a plain message"),
    }
}

fn failure(call: &Macro, text: &str) -> Piece {
    let span = call.path.span();
    let (root, site, line) = (root(span), site(span), line(span));
    Piece { code: quote!(#root::fail(#text, #site)), tree: quote!(__Expr::Fail(#text, #line)) }
}

/// The `match` that `matches!` stands for.
fn matches(input: ParseStream<'_>) -> Result<Expr> {
    let value: Expr = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = match input.parse::<Option<Token![if]>>()? {
        Some(keyword) => input.parse::<Expr>().map(|condition| quote!(#keyword #condition))?,
        None => quote!(),
    };
    input.parse::<Option<Token![,]>>()?;
    syn::parse2(quote!(match #value { #pattern #guard => true, _ => false }))
}
