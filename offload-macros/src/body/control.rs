//! Blocks, branches, loops and closures.

use super::methods;
use super::pattern::{Use, has_alternatives};
use super::translator::{
    Copy, Piece, Target, Translator, bare, check_attributes, line, refuse, site, unzip,
};
use crate::root::root;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, Expr, ExprClosure, ExprForLoop, ExprIf, ExprMatch, ExprRange, Ident, Item,
    Label, Lifetime, Local, Pat, RangeLimits, Result, Stmt, UseTree,
};

/// The attributes of an expression that is a statement.
fn attributes(expression: &Expr) -> Result<Vec<Attribute>> {
    let leading = |input: ParseStream<'_>| {
        let attributes = Attribute::parse_outer(input)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    let attributes = leading.parse2(expression.to_token_stream())?;
    check_attributes(&attributes).map(|()| attributes)
}

fn imported(tree: &UseTree) -> Vec<&Ident> {
    match tree {
        UseTree::Path(path) => imported(&path.tree),
        UseTree::Name(name) => vec![&name.ident],
        UseTree::Rename(rename) => vec![&rename.rename],
        UseTree::Group(group) => group.items.iter().flat_map(imported).collect(),
        UseTree::Glob(_) => Vec::new(),
    }
}

impl Translator<'_> {
    pub(super) fn block(&mut self, block: &Block) -> Result<Piece> {
        let before = self.hoisted.len();
        let pieces = self.scoped(|this| {
            block.stmts.iter().map(|statement| this.statement(statement)).collect::<Result<_>>()
        });
        if block.stmts.iter().any(|statement| matches!(statement, Stmt::Item(_))) {
            // The block's items are seen by its own entries, and by no others.
            let own = self.hoisted.split_off(before);
            self.hoisted.push(quote!({ #(#own)* }));
        }
        let (code, mut trees) = unzip(pieces?);
        let has_value = match block.stmts.last() {
            Some(Stmt::Expr(_, semicolon)) => semicolon.is_none(),
            Some(Stmt::Macro(call)) => call.semi_token.is_none(),
            _ => false,
        };
        trees.extend((!has_value).then(|| quote!(__Expr::Tuple(&[]))));
        let code = quote_spanned!(block.brace_token.span=> { #(#code)* });
        Ok(Piece { code, tree: quote!(__Expr::Block(&[#(#trees),*])) })
    }

    fn statement(&mut self, statement: &Stmt) -> Result<Piece> {
        let (Piece { code, tree }, semicolon) = match statement {
            Stmt::Local(local) => return self.local(local),
            Stmt::Expr(expression, semicolon) => {
                let attributes = attributes(expression)?;
                let Piece { code, tree } = self.expression(expression)?;
                (Piece { code: quote!(#(#attributes)* #code), tree }, semicolon)
            }
            Stmt::Macro(call) => {
                check_attributes(&call.attrs)?;
                (self.macro_call(&call.mac)?, &call.semi_token)
            }
            Stmt::Item(item @ (Item::Const(_) | Item::Use(_))) => {
                self.check_hides_no_variable(item)?;
                // The table's entries may name it.
                self.hoisted.push(item.to_token_stream());
                return Ok(Piece { code: quote!(#item), tree: quote!(__Expr::Tuple(&[])) });
            }
            Stmt::Item(item) => return refuse(item, "declare this outside the kernel"),
        };
        Ok(Piece { code: quote!(#code #semicolon), tree })
    }

    /// The tree would go on taking the name for the variable.
    fn check_hides_no_variable(&self, item: &Item) -> Result<()> {
        let names = match item {
            Item::Const(constant) => vec![&constant.ident],
            Item::Use(import) => imported(&import.tree),
            _ => Vec::new(),
        };
        match names.into_iter().find(|name| self.variable(name).is_some()) {
            Some(name) => refuse(name, "a variable of the kernel has this name; choose another"),
            None => Ok(()),
        }
    }

    fn local(&mut self, local: &Local) -> Result<Piece> {
        let Local { attrs, let_token, pat, semi_token, .. } = local;
        check_attributes(attrs)?;
        let Some(init) = &local.init else {
            return refuse(pat, "give the variable a value here, such as that of an `if`");
        };
        if let Some((keyword, _)) = &init.diverge {
            return refuse(keyword, "kernels have no `let .. else`; use `match` or `if`");
        }
        let Piece { code: value, tree: value_tree } = match bare(&init.expr) {
            Expr::If(_) | Expr::Match(_) | Expr::Loop(_) => self.data(&init.expr)?,
            Expr::Closure(closure) => {
                let (Piece { code, tree }, root) = (self.closure(closure)?, root(closure.span()));
                Piece { code: quote!(#root::operators::closure(#code)), tree }
            }
            _ => self.expression(&init.expr)?,
        };
        let Piece { code: pattern, tree } = self.pattern(pat, Use::Declare)?;
        let line = line(let_token.span);
        Ok(Piece {
            code: quote!(#(#attrs)* #let_token #pattern = #value #semi_token),
            tree: quote!(__Expr::Let(&#tree, &#value_tree, #line)),
        })
    }

    /// An expression that must be plain data, since a GPU's kernel has no pointers to choose between.
    pub(super) fn data(&mut self, expression: &Expr) -> Result<Piece> {
        let (Piece { code, tree }, span) = (self.operand(expression)?, expression.span());
        let root = root(span);
        Ok(Piece { code: quote_spanned!(span=> #root::operators::data(#code)), tree })
    }

    pub(super) fn branch(&mut self, branch: &ExprIf) -> Result<Piece> {
        let Piece { code: condition, tree: test } = self.expression(&branch.cond)?;
        let Piece { code: then, tree: then_tree } = self.block(&branch.then_branch)?;
        let (otherwise, otherwise_tree) = match &branch.else_branch {
            Some((keyword, otherwise)) => {
                let Piece { code, tree } = self.expression(otherwise)?;
                (quote!(#keyword #code), tree)
            }
            None => (quote!(), quote!(__Expr::Tuple(&[]))),
        };
        let (keyword, line) = (branch.if_token, line(branch.if_token.span));
        Ok(Piece {
            code: quote!(#keyword #condition #then #otherwise),
            tree: quote!(__Expr::If(&#test, &#then_tree, &#otherwise_tree, #line)),
        })
    }

    pub(super) fn cases(&mut self, cases: &ExprMatch) -> Result<Piece> {
        let Piece { code: value, tree: value_tree } = self.expression(&cases.expr)?;
        let mut arms = Vec::new();
        for arm in &cases.arms {
            check_attributes(&arm.attrs)?;
            arms.push(self.scoped(|this| -> Result<Piece> {
                let Piece { code: pattern, tree: pattern_tree } =
                    this.pattern(&arm.pat, Use::Test)?;
                let (guard, guard_tree) = match &arm.guard {
                    Some((keyword, guard)) => {
                        let Piece { code, tree } = this.guard(&arm.pat, guard)?;
                        (quote!(#keyword #code), quote!(::core::option::Option::Some(#tree)))
                    }
                    None => (quote!(), quote!(::core::option::Option::None)),
                };
                let Piece { code, tree } = this.expression(&arm.body)?;
                Ok(Piece {
                    code: quote!(#pattern #guard => #code,),
                    tree: quote!(__Arm { pattern: #pattern_tree, guard: #guard_tree, body: #tree }),
                })
            })?);
        }
        let ((arms, trees), keyword) = (unzip(arms), cases.match_token);
        let line = line(keyword.span);
        Ok(Piece {
            code: quote!(#keyword #value { #(#arms)* }),
            tree: quote!(__Expr::Match(&#value_tree, &[#(#trees),*], #line)),
        })
    }

    /// Rust may run a guard once for each alternative that matches, and a GPU's code runs it once.
    fn guard(&mut self, pattern: &Pat, guard: &Expr) -> Result<Piece> {
        let before = self.effects;
        let piece = self.expression(guard)?;
        if self.effects > before && has_alternatives(pattern) {
            let why = "after a pattern with `|`, a kernel's guard can neither call nor assign; \
                       write an arm for each alternative";
            return refuse(guard, why);
        }
        Ok(piece)
    }

    /// Translates what a `break` can leave.
    pub(super) fn within<T>(
        &mut self,
        label: Option<&Label>,
        is_loop: bool,
        translate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.targets.push(Target { label: label.map(|label| label.name.clone()), is_loop });
        let result = self.scoped(translate);
        self.targets.pop();
        result
    }

    /// How many loops and labelled blocks lie within the one that a `break` or `continue` names. If
    /// there is none, rustc says so.
    pub(super) fn target(&self, label: Option<&Lifetime>) -> usize {
        let is_named = |target: &Target| match label {
            Some(label) => target.label.as_ref() == Some(label),
            None => target.is_loop,
        };
        self.targets.iter().rev().position(is_named).unwrap_or(0)
    }

    pub(super) fn for_loop(&mut self, each: &ExprForLoop) -> Result<Piece> {
        let ExprForLoop { label, for_token, in_token, .. } = each;
        let Piece { code: sequence, tree: sequence_tree } = self.sequence(&each.expr)?;
        self.within(label.as_ref(), true, |this| {
            let Piece { code: pattern, tree: pattern_tree } =
                this.pattern(&each.pat, Use::Declare)?;
            let (Piece { code, tree }, line) = (this.block(&each.body)?, line(for_token.span));
            Ok(Piece {
                code: quote!(#label #for_token #pattern #in_token #sequence #code),
                tree: quote!(__Expr::For(&#pattern_tree, &#sequence_tree, &#tree, #line)),
            })
        })
    }

    fn sequence(&mut self, sequence: &Expr) -> Result<Piece> {
        let call = match sequence {
            Expr::Paren(_) | Expr::Group(_) => {
                let Piece { code, tree } = self.sequence(bare(sequence))?;
                return Ok(Piece { code: quote!((#code)), tree });
            }
            Expr::Range(range) => return self.range(range),
            Expr::MethodCall(call) => call,
            _ => return self.elements(sequence),
        };
        let (method, argument) = (&call.method, call.args.first());
        match (method.to_string().as_str(), argument) {
            (name @ ("rev" | "enumerate"), None) => {
                let Piece { code, tree } = self.sequence(&call.receiver)?;
                let variant = if name == "rev" { quote!(Reverse) } else { quote!(Enumerate) };
                Ok(Piece {
                    code: quote!(#code.#method()),
                    tree: quote!(__Sequence::#variant(&#tree)),
                })
            }
            ("zip", Some(other)) => {
                let Piece { code, tree } = self.sequence(&call.receiver)?;
                let Piece { code: other, tree: other_tree } = self.sequence(other)?;
                let tree = quote!(__Sequence::Zip(&#tree, &#other_tree));
                Ok(Piece { code: quote!(#code.#method(#other)), tree })
            }
            ("step_by", Some(step)) => {
                let Piece { code, tree } = self.sequence(&call.receiver)?;
                let Piece { code: step, tree: step_tree } = self.operand(step)?;
                let span = method.span();
                let (root, site, line) = (root(span), site(span), line(span));
                Ok(Piece {
                    code: quote!(#code.#method(#root::operators::step(#step, #site))),
                    tree: quote!(__Sequence::StepBy(&#tree, &#step_tree, #line)),
                })
            }
            ("iter" | "iter_mut", None) => {
                let Piece { code, tree } = self.expression(&call.receiver)?;
                let is_mutable = method == "iter_mut";
                let tree = quote!(__Sequence::Elements(&__Expr::Borrow(&#tree, #is_mutable)));
                Ok(Piece { code: quote!(#code.#method()), tree })
            }
            (name, _) if let Some(advice) = methods::adapter_advice(name) => refuse(method, advice),
            _ => self.elements(sequence),
        }
    }

    fn elements(&mut self, array: &Expr) -> Result<Piece> {
        let Piece { code, tree } = self.expression(array)?;
        Ok(Piece { code, tree: quote!(__Sequence::Elements(&#tree)) })
    }

    fn range(&mut self, range: &ExprRange) -> Result<Piece> {
        let ExprRange { start: Some(start), end: Some(end), limits, .. } = range else {
            return refuse(range, "give the range both ends, or write a `loop`");
        };
        let Piece { code: start, tree: start_tree } = self.expression(start)?;
        let Piece { code: end, tree: end_tree } = self.expression(end)?;
        let is_inclusive = matches!(limits, RangeLimits::Closed(_));
        let tree = quote!(__Sequence::Range(&#start_tree, &#end_tree, #is_inclusive));
        Ok(Piece { code: quote!(#start #limits #end), tree })
    }

    /// Its code must be a call's argument, since only there can a closure have an attribute.
    pub(super) fn closure(&mut self, closure: &ExprClosure) -> Result<Piece> {
        if let Some(keyword) = &closure.capture {
            return refuse(keyword, "a kernel's closures always borrow; remove `move`");
        } else if let Some(keyword) = &closure.asyncness {
            return refuse(keyword, "a kernel cannot be `async`; await its launch instead");
        }
        let outer = std::mem::take(&mut self.targets);
        let translated = self.scoped(|this| -> Result<_> {
            Ok((
                unzip(this.patterns(&closure.inputs, Use::Declare)?),
                this.expression(&closure.body)?,
            ))
        });
        self.targets = outer;
        let ((patterns, trees), Piece { code, tree }) = translated?;
        // The borrow checker skips what follows `loop {}`, so it reports each error only once.
        let end = closure.body.to_token_stream().into_iter().last().span();
        let code = match self.copy {
            Copy::Native => code,
            Copy::Witness => quote_spanned!(end=> { loop {} #code }),
        };
        let ExprClosure { or1_token, or2_token, output, .. } = closure;
        Ok(Piece {
            code: quote!(#[inline(always)] #or1_token #(#patterns),* #or2_token #output #code),
            tree: quote!(__Expr::Closure(&[#(#trees),*], &#tree)),
        })
    }
}
