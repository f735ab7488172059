//! Expressions of every kind, and those kinds that need no file of their own.

use super::pattern::member;
use super::translator::{Piece, Translator, bare, check_attributes, line, refuse, site};
use crate::root::root;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprIndex, ExprLit, ExprRange, ExprStruct, Lit, RangeLimits, Result, UnOp};

/// A literal, perhaps negated or cast. Its type may depend on the cast, so it stays in one piece.
fn is_literal(expression: &Expr) -> bool {
    match bare(expression) {
        Expr::Lit(ExprLit { lit, .. }) => {
            matches!(lit, Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_))
        }
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && is_literal(&unary.expr),
        Expr::Cast(cast) => is_literal(&cast.expr),
        _ => false,
    }
}

impl Translator<'_> {
    /// An expression that becomes a call's argument, where parentheses would draw a warning.
    pub(super) fn operand(&mut self, expression: &Expr) -> Result<Piece> {
        match bare(expression) {
            Expr::Closure(closure) => self.closure(closure),
            expression => self.expression(expression),
        }
    }

    pub(super) fn expression(&mut self, expression: &Expr) -> Result<Piece> {
        let (code, tree) = match expression {
            Expr::Paren(_) | Expr::Group(_) => {
                let Piece { code, tree } = self.expression(bare(expression))?;
                (quote!((#code)), tree)
            }
            Expr::Path(path)
                if let Some(variable) = path.path.get_ident().and_then(|it| self.variable(it)) =>
            {
                (quote!(#path), quote!(__Expr::Variable(#variable)))
            }
            Expr::Path(path) if path.path.is_ident("None") => {
                return refuse(path, "kernels have no `Option`; use a tuple with a `bool`");
            }
            _ if matches!(expression, Expr::Path(_) | Expr::Const(_)) || is_literal(expression) => {
                return Ok(self.constant(expression.span(), expression.to_token_stream()));
            }
            Expr::Unary(unary) => return self.unary(unary),
            Expr::Binary(binary) => return self.binary(binary),
            Expr::Call(call) => return self.call(call),
            Expr::MethodCall(call) => return self.method(call),
            Expr::Macro(call) => return self.macro_call(&call.mac),
            Expr::If(branch) => return self.branch(branch),
            Expr::Match(cases) => return self.cases(cases),
            Expr::ForLoop(each) => return self.for_loop(each),
            Expr::Index(index) => return self.index(index),
            Expr::Struct(record) => return self.record(record),
            Expr::Cast(cast) => {
                let (Piece { code, tree }, keyword) = (self.expression(&cast.expr)?, cast.as_token);
                let ty = &cast.ty;
                return Ok(self.conversion(ty.span(), quote!(#code #keyword #ty), &tree));
            }
            Expr::Assign(assign) => {
                if matches!(bare(&assign.left), Expr::Struct(_) | Expr::Call(_)) {
                    return refuse(&assign.left, "assign to each field, or to a tuple of them");
                }
                let Piece { code: place, tree: place_tree } = self.expression(&assign.left)?;
                let (Piece { code, tree }, sign) = (self.data(&assign.right)?, assign.eq_token);
                let line = line(sign.span);
                self.effects += 1;
                (quote!(#place #sign #code), quote!(__Expr::Assign(&#place_tree, &#tree, #line)))
            }
            Expr::Infer(blank) => (quote!(#blank), quote!(__Expr::Discard)),
            Expr::Reference(reference) => {
                let Piece { code, tree } = self.expression(&reference.expr)?;
                let (sign, mutability) = (reference.and_token, reference.mutability);
                let is_mutable = mutability.is_some();
                (quote!(#sign #mutability #code), quote!(__Expr::Borrow(&#tree, #is_mutable)))
            }
            Expr::Field(field) => {
                let Piece { code, tree } = self.expression(&field.base)?;
                let (dot, name, member) = (field.dot_token, &field.member, member(&field.member));
                (quote!(#code #dot #name), quote!(__Expr::Field(&#tree, #member)))
            }
            Expr::Tuple(tuple) => {
                let (parts, trees) = self.operands(&tuple.elems)?;
                let code = quote_spanned!(tuple.paren_token.span=> (#(#parts,)*));
                (code, quote!(__Expr::Tuple(&[#(#trees),*])))
            }
            Expr::Array(array) => {
                let (elements, trees) = self.operands(&array.elems)?;
                let code = quote_spanned!(array.bracket_token.span=> [#(#elements),*]);
                (code, quote!(__Expr::Array(&[#(#trees),*])))
            }
            Expr::Repeat(repeat) => {
                let (Piece { code, tree }, len) = (self.data(&repeat.expr)?, &repeat.len);
                let count =
                    self.constant(len.span(), quote!(::core::convert::identity::<usize>(#len)));
                let (count, line) = (count.tree, line(len.span()));
                let code = quote_spanned!(repeat.bracket_token.span=> [#code; #len]);
                (code, quote!(__Expr::Repeat(&#tree, &#count, #line)))
            }
            _ => return self.jump_or_loop(expression),
        };
        Ok(Piece { code, tree })
    }

    fn optional(&mut self, value: Option<&Expr>) -> Result<Piece> {
        match value {
            Some(value) => self.expression(value),
            None => Ok(Piece { code: quote!(), tree: quote!(__Expr::Tuple(&[])) }),
        }
    }

    fn jump_or_loop(&mut self, expression: &Expr) -> Result<Piece> {
        let (code, tree) = match expression {
            Expr::Block(block) if let Some(label) = &block.label => {
                let Piece { code, tree } =
                    self.within(Some(label), false, |this| this.block(&block.block))?;
                (quote!(#label #code), quote!(__Expr::Labelled(&#tree)))
            }
            Expr::Block(block) => return self.block(&block.block),
            Expr::Loop(endless) => {
                let (label, keyword) = (&endless.label, endless.loop_token);
                let Piece { code, tree } =
                    self.within(label.as_ref(), true, |this| this.block(&endless.body))?;
                let line = line(keyword.span);
                let tree = quote!(__Expr::Loop(::core::option::Option::None, &#tree, #line));
                (quote!(#label #keyword #code), tree)
            }
            Expr::While(repeated) => {
                let (label, keyword) = (&repeated.label, repeated.while_token);
                let (condition, body) = self.within(label.as_ref(), true, |this| {
                    (this.expression(&repeated.cond), this.block(&repeated.body))
                });
                let (Piece { code: holds, tree: test }, Piece { code, tree }) = (condition?, body?);
                let line = line(keyword.span);
                let tree =
                    quote!(__Expr::Loop(::core::option::Option::Some(&#test), &#tree, #line));
                (quote!(#label #keyword #holds #code), tree)
            }
            Expr::Break(jump) => {
                let (keyword, label) = (jump.break_token, &jump.label);
                let Piece { code, tree } = self.optional(jump.expr.as_deref())?;
                let target = self.target(label.as_ref());
                (quote!(#keyword #label #code), quote!(__Expr::Break(#target, &#tree)))
            }
            Expr::Continue(jump) => {
                let target = self.target(jump.label.as_ref());
                (quote!(#jump), quote!(__Expr::Continue(#target)))
            }
            Expr::Return(jump) => {
                let Piece { code, tree } = self.optional(jump.expr.as_deref())?;
                let keyword = jump.return_token;
                (quote!(#keyword #code), quote!(__Expr::Return(&#tree)))
            }
            _ => return refuse(expression, advice(expression)),
        };
        Ok(Piece { code, tree })
    }

    fn index(&mut self, index: &ExprIndex) -> Result<Piece> {
        let Piece { code: base, tree: base_tree } = self.expression(&index.expr)?;
        let span = index.bracket_token.span.open();
        let (root, site, line) = (root(span), site(span), line(span));
        let (position, tree) = match bare(&index.index) {
            Expr::Range(ExprRange { limits: limits @ RangeLimits::Closed(_), .. }) => {
                return refuse(limits, "write the slice's range as `start..last + 1`");
            }
            Expr::Range(range) => {
                let mut bounds = Vec::new();
                for bound in [&range.start, &range.end] {
                    bounds.push(match bound.as_deref().map(|it| self.operand(it)).transpose()? {
                        Some(Piece { code, tree }) => (quote!(Some(#code)), quote!(Some(&#tree))),
                        None => (quote!(None), quote!(None)),
                    });
                }
                let (bounds, trees): (Vec<_>, Vec<_>) = bounds.into_iter().unzip();
                let position = quote! {
                    #root::Between(#(::core::option::Option::#bounds,)* #site)
                };
                let trees = quote!([#(::core::option::Option::#trees),*]);
                (position, quote!(__Expr::Slice(&#base_tree, #trees, #line)))
            }
            position => {
                let Piece { code, tree } = self.operand(position)?;
                let at = quote_spanned!(position.span()=> #root::At(#code, #site));
                (at, quote!(__Expr::Index(&#base_tree, &#tree, #line)))
            }
        };
        Ok(Piece { code: quote_spanned!(index.bracket_token.span=> #base[#position]), tree })
    }

    fn record(&mut self, record: &ExprStruct) -> Result<Piece> {
        record.fields.iter().try_for_each(|field| check_attributes(&field.attrs))?;
        let (values, trees) = self.operands(record.fields.iter().map(|field| &field.expr))?;
        let fields =
            record.fields.iter().zip(values).map(|(field, value)| match field.colon_token {
                None if value.to_string() == field.member.to_token_stream().to_string() => value,
                _ => {
                    let name = &field.member;
                    quote!(#name: #value)
                }
            });
        let members = record.fields.iter().map(|field| member(&field.member));
        let (rest, rest_tree) = match record.rest.as_deref() {
            Some(rest) => {
                let Piece { code, tree } = self.expression(rest)?;
                (quote!(..#code), quote!(::core::option::Option::Some(&#tree)))
            }
            None => (quote!(), quote!(::core::option::Option::None)),
        };
        let path = &record.path;
        let (ty, code) = self.typed(path.span(), quote!(#path { #(#fields,)* #rest }));
        let tree = quote!(__Expr::Record(#ty, &[#((#members, #trees)),*], #rest_tree));
        Ok(Piece { code, tree })
    }
}

fn advice(expression: &Expr) -> &'static str {
    match expression {
        Expr::Unsafe(_) | Expr::RawAddr(_) => {
            "kernels have no `unsafe`; write to any position through `&[Atomic<T>]`"
        }
        Expr::Lit(_) => "kernels have no text or `char`; use bytes, such as `b'a'`",
        Expr::Range(_) => "kernels have ranges only in the head of a `for`, and in `[..]`",
        Expr::Let(_) => "kernels have no `if let`; use `match` or `matches!`",
        Expr::Try(_) => "kernels have no `?`; fail with `assert!`, or `return` early",
        Expr::Closure(_) => "pass the closure straight to a call, or name it with `let`",
        Expr::Async(_) | Expr::Await(_) => "a kernel cannot be `async`; await its launch instead",
        _ => "kernels lack this kind of expression; compute it before the launch",
    }
}
