//! Operators. On the CPU each is a call, so that it wraps in every profile and faults with its line.

use super::translator::{Piece, Translator, line, refuse, site};
use crate::root::root;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, ExprBinary, ExprUnary, Ident, Result, UnOp};

/// The operator's function, its name in the tree, and whether it assigns.
fn names(op: &BinOp) -> Option<(&'static str, &'static str, bool)> {
    let (function, variant) = match op {
        BinOp::Add(_) | BinOp::AddAssign(_) => ("add", "Add"),
        BinOp::Sub(_) | BinOp::SubAssign(_) => ("sub", "Sub"),
        BinOp::Mul(_) | BinOp::MulAssign(_) => ("mul", "Mul"),
        BinOp::Div(_) | BinOp::DivAssign(_) => ("div", "Div"),
        BinOp::Rem(_) | BinOp::RemAssign(_) => ("rem", "Rem"),
        BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => ("and", "And"),
        BinOp::BitOr(_) | BinOp::BitOrAssign(_) => ("or", "Or"),
        BinOp::BitXor(_) | BinOp::BitXorAssign(_) => ("xor", "Xor"),
        BinOp::Shl(_) | BinOp::ShlAssign(_) => ("shl", "Shl"),
        BinOp::Shr(_) | BinOp::ShrAssign(_) => ("shr", "Shr"),
        BinOp::Eq(_) => return Some(("eq", "Eq", false)),
        BinOp::Ne(_) => return Some(("ne", "Ne", false)),
        BinOp::Lt(_) => return Some(("lt", "Lt", false)),
        BinOp::Le(_) => return Some(("le", "Le", false)),
        BinOp::Gt(_) => return Some(("gt", "Gt", false)),
        BinOp::Ge(_) => return Some(("ge", "Ge", false)),
        _ => return None,
    };
    Some((function, variant, quote!(#op).to_string().ends_with('=')))
}

fn call(function: &str, span: Span, a: &TokenStream, b: &TokenStream) -> TokenStream {
    let site = matches!(function, "div" | "rem").then(|| site(span));
    let (root, function) = (root(span), Ident::new(function, span));
    quote_spanned!(span=> #root::operators::#function(#a, #b, #site))
}

impl Translator<'_> {
    pub(super) fn unary(&mut self, unary: &ExprUnary) -> Result<Piece> {
        let (span, root) = (unary.op.span(), root(unary.op.span()));
        if let op @ UnOp::Deref(_) = &unary.op {
            let Piece { code, tree } = self.expression(&unary.expr)?;
            return Ok(Piece { code: quote!(#op #code), tree: quote!(__Expr::Deref(&#tree)) });
        }
        let Piece { code, tree } = self.operand(&unary.expr)?;
        Ok(match unary.op {
            UnOp::Neg(_) => Piece {
                code: quote_spanned!(span=> #root::operators::neg(#code)),
                tree: quote!(__Expr::Negate(&#tree)),
            },
            _ => Piece {
                code: quote_spanned!(span=> #root::operators::not(#code)),
                tree: quote!(__Expr::Not(&#tree)),
            },
        })
    }

    pub(super) fn binary(&mut self, binary: &ExprBinary) -> Result<Piece> {
        let Some((function, variant, assigns)) = names(&binary.op) else {
            return self.short_circuit(binary);
        };
        let (span, variant) = (binary.op.span(), Ident::new(variant, Span::call_site()));
        let Piece { code: left, tree: left_tree } = self.operand(&binary.left)?;
        let Piece { code: right, tree: right_tree } = self.operand(&binary.right)?;
        let (line, root) = (line(span), root(span));
        let operands = quote!((__Operator::#variant, &#left_tree, &#right_tree, #line));
        if !assigns {
            let code = call(function, span, &left, &right);
            return Ok(Piece { code, tree: quote!(__Expr::Binary #operands) });
        }
        self.effects += 1;
        // As in Rust, the right side is evaluated first, and the place only once.
        let operand = Ident::new("__operand", binary.right.span());
        let place = Ident::new("__place", binary.left.span());
        let result = call(function, span, &quote!(*#place), &quote!(#operand));
        let borrowed = quote_spanned!(binary.left.span()=> #root::operators::place(&mut #left));
        let code = quote!({ let #operand = #right; let #place = #borrowed; *#place = #result; });
        Ok(Piece { code, tree: quote!(__Expr::Update #operands) })
    }

    fn short_circuit(&mut self, binary: &ExprBinary) -> Result<Piece> {
        let Piece { code: left, tree: a } = self.expression(&binary.left)?;
        let Piece { code: right, tree: b } = self.expression(&binary.right)?;
        let op = &binary.op;
        let tree = match op {
            BinOp::And(_) => quote!(__Expr::And(&#a, &#b)),
            BinOp::Or(_) => quote!(__Expr::Or(&#a, &#b)),
            _ => return refuse(op, "kernels lack this operator"),
        };
        Ok(Piece { code: quote!(#left #op #right), tree })
    }
}
