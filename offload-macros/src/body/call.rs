//! Calls of methods, helpers, closures and constructors.

use super::methods::{self, Family};
use super::translator::{Copy, Piece, Translator, bare, is_capitalized, line, refuse, site, unzip};
use crate::root::root;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{
    Expr, ExprCall, ExprMethodCall, ExprPath, ExprRange, Ident, PathArguments, RangeLimits, Result,
    parse_quote_spanned,
};

const NUMBERS: &str = "u8 u16 u32 u64 usize i8 i16 i32 i64 isize f16 bf16 f32 f64";

/// The type that a path such as `f32::from_bits` or `<T>::from` starts with.
fn owner(callee: &ExprPath) -> Option<TokenStream> {
    let segments = Vec::from_iter(&callee.path.segments);
    let (_, before) = segments.split_last()?;
    match (&callee.qself, before.last()) {
        // An associated type, as in `<T as Trait>::Operator::apply`.
        (Some(own), _) if before.len() > own.position => {
            let mut ty = callee.clone();
            ty.path.segments = before.iter().copied().cloned().collect();
            Some(quote!(#ty))
        }
        (Some(own), _) => Some(quote::ToTokens::to_token_stream(&own.ty)),
        (None, Some(ty)) => {
            let is_type = is_capitalized(&ty.ident) || NUMBERS.split(' ').any(|it| ty.ident == it);
            let colon = &callee.path.leading_colon;
            is_type.then(|| quote!(#colon #(#before)::*))
        }
        (None, None) => None,
    }
}

/// The comparisons that `(start..end).contains(&value)` stands for.
fn range_contains(call: &ExprMethodCall) -> Option<Expr> {
    let Expr::Range(ExprRange { start: Some(start), end: Some(end), limits, .. }) =
        bare(&call.receiver)
    else {
        return None;
    };
    let value = call.args.first().filter(|_| call.method == "contains" && call.args.len() == 1)?;
    let span = call.method.span();
    let below = match limits {
        RangeLimits::HalfOpen(_) => quote_spanned!(span=> <),
        RangeLimits::Closed(_) => quote_spanned!(span=> <=),
    };
    Some(parse_quote_spanned! {span=> ({
        let (__start, __end, &__value) = (#start, #end, #value);
        __start <= __value && __value #below __end
    })})
}

impl Translator<'_> {
    pub(super) fn operands<'e>(
        &mut self,
        operands: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        operands.into_iter().map(|operand| self.operand(operand)).collect::<Result<_>>().map(unzip)
    }

    pub(super) fn method(&mut self, call: &ExprMethodCall) -> Result<Piece> {
        let (method, turbofish, name) = (&call.method, &call.turbofish, call.method.to_string());
        if let Some(comparisons) = range_contains(call) {
            return self.expression(&comparisons);
        }
        // In a chain of methods that the language lacks, the first one is the cause.
        let Piece { code: receiver, tree: receiver_tree } = self.expression(&call.receiver)?;
        let Some(family) = methods::family(&name, call.args.len()) else {
            return refuse(method, methods::advice(&name, call.args.len()));
        };
        let is_query =
            matches!(family, Family::Numbers(_) | Family::Checked(_)) || call.args.is_empty();
        self.effects += usize::from(!is_query);
        let (arguments, trees) = self.operands(&call.args)?;
        let (span, root) = (method.span(), root(method.span()));
        // The first call dereferences, and refuses a type of the user's with a method of this name.
        let code = match family {
            Family::Numbers(owner) | Family::Checked(owner) => {
                let site = matches!(family, Family::Checked(_)).then(|| site(span));
                let owner = Ident::new(owner, span);
                quote_spanned! {span=>
                    #root::#owner::#method #turbofish
                        (#receiver.as_a_number_in_a_kernel(), #(#arguments,)* #site)
                }
            }
            Family::Total => quote_spanned! {span=>
                #receiver.as_a_total_in_a_kernel().#method(#(#arguments),*)
            },
            Family::Builtin | Family::NewArray => quote_spanned! {span=>
                #receiver.as_a_builtin_of_kernels().#method #turbofish (#(#arguments),*)
            },
        };
        let (code, result) = match family {
            _ if name == "cast" => return Ok(self.conversion(span, code, &receiver_tree)),
            Family::NewArray => {
                let (number, variable) = self.entry(span, "array", quote!(#root::Inferred::new()));
                let witness = || quote_spanned!(span=> #variable.of(#code));
                let code = if self.copy == Copy::Witness { witness() } else { code };
                (code, quote!(::core::option::Option::Some(#number)))
            }
            Family::Builtin if matches!(name.as_str(), "sum" | "min" | "max") => {
                let (number, code) = self.typed(span, code);
                (code, quote!(::core::option::Option::Some(#number)))
            }
            _ => (code, quote!(::core::option::Option::None)),
        };
        let line = line(span);
        let tree = quote! {
            __Expr::Method {
                name: #name, receiver: &#receiver_tree, arguments: &[#(#trees),*], result: #result,
                line: #line,
            }
        };
        Ok(Piece { code, tree })
    }

    pub(super) fn conversion(
        &mut self,
        span: proc_macro2::Span,
        code: TokenStream,
        operand: &TokenStream,
    ) -> Piece {
        let (target, code) = self.typed(span, code);
        Piece { code, tree: quote!(__Expr::Cast(&#operand, #target)) }
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> Result<Piece> {
        let Expr::Path(callee) = bare(&call.func) else {
            return refuse(&call.func, "name the closure with `let`, and call it by that name");
        };
        let name = &callee.path.segments.last().expect("a path has a segment").ident;
        let (span, line) = (name.span(), line(name.span()));
        let (arguments, trees) = self.operands(&call.args)?;
        let plain = quote_spanned!(call.paren_token.span=> #callee(#(#arguments),*));
        if let Some(variable) = callee.path.get_ident().and_then(|name| self.variable(name)) {
            self.effects += 1;
            let tree = quote!(__Expr::CallClosure(#variable, &[#(#trees),*], #line));
            return Ok(Piece { code: plain, tree });
        } else if ["Some", "Ok", "Err"].iter().any(|variant| name == variant) {
            return refuse(name, "kernels have no `Option` or `Result`; use a tuple with a `bool`");
        } else if is_capitalized(name) {
            // With the pattern, rustc refuses a function that is only named like a constructor.
            let checked =
                quote_spanned!(span=> match #plain { __record @ #callee(..) => __record });
            let code = if self.copy == Copy::Witness { checked } else { plain };
            let (indices, (ty, code)) = (0..trees.len(), self.typed(span, code));
            let fields = quote!(&[#((__Member::Index(#indices), #trees)),*]);
            let tree = quote!(__Expr::Record(#ty, #fields, ::core::option::Option::None));
            return Ok(Piece { code, tree });
        }
        let (number, code) = match owner(callee) {
            Some(owner) if name == "apply" => {
                let value = quote!(::core::marker::PhantomData::<#owner>);
                (self.entry(span, "function_of", value).0, plain)
            }
            Some(owner) => return self.associated(&owner, name, &arguments, &trees),
            None => self.helper(callee, plain, &arguments)?,
        };
        self.effects += 1;
        Ok(Piece { code, tree: quote!(__Expr::Call(#number, &[#(#trees),*], #line)) })
    }

    fn helper(
        &mut self,
        callee: &ExprPath,
        plain: TokenStream,
        arguments: &[TokenStream],
    ) -> Result<(usize, TokenStream)> {
        let mut path = callee.path.clone();
        if path.is_ident(&self.signature.ident) {
            return refuse(path, "kernels have no recursion; write a loop");
        } else if let Some(advice) = methods::library_advice(&path) {
            return refuse(path, advice);
        }
        let last = path.segments.last_mut().expect("a path has a segment");
        let (span, generics) =
            (last.ident.span(), std::mem::replace(&mut last.arguments, PathArguments::None));
        let root = root(span);
        // A function that is not marked has no type of its name, so the fallback shows through.
        let value = quote_spanned! {span=> {
            use #root::fallback::*;
            use #path as __Helper;
            __Helper #generics ::HELPER
        }};
        let (number, name) = self.entry(span, "function", value);
        let witness = quote_spanned! {span=>
            #name.marked_with_the_function_attribute(#(#arguments),*)
        };
        Ok((number, if self.copy == Copy::Native { plain } else { witness }))
    }

    /// A function of a number's type, such as `f32::from_bits`.
    fn associated(
        &mut self,
        owner: &TokenStream,
        function: &Ident,
        arguments: &[TokenStream],
        trees: &[TokenStream],
    ) -> Result<Piece> {
        let (span, name) = (function.span(), function.to_string());
        let root = root(span);
        let family = methods::family(&name, arguments.len().wrapping_sub(1));
        match (name.as_str(), family, arguments, trees) {
            ("from" | "from_f32" | "from_f64", _, [operand], [tree]) => {
                let code = quote_spanned!(span=> #root::operators::#function::<#owner>(#operand));
                Ok(self.conversion(span, code, tree))
            }
            ("from_bits", _, [bits], [tree]) => {
                let code = quote_spanned!(span=> <#owner as #root::FloatMethods>::from_bits(#bits));
                let (target, code) = self.typed(span, code);
                Ok(Piece { code, tree: quote!(__Expr::FromBits(&#tree, #target)) })
            }
            (
                _,
                Some(Family::Numbers(methods) | Family::Checked(methods)),
                _,
                [first, rest @ ..],
            ) if name != "cast" => {
                let site = matches!(family, Some(Family::Checked(_))).then(|| site(span));
                let (methods, line) = (Ident::new(methods, span), line(span));
                let code = quote_spanned! {span=>
                    <#owner as #root::#methods>::#function(#(#arguments,)* #site)
                };
                let tree = quote! {
                    __Expr::Method {
                        name: #name, receiver: &#first, arguments: &[#(#rest),*],
                        result: ::core::option::Option::None, line: #line,
                    }
                };
                Ok(Piece { code, tree })
            }
            _ => refuse(
                function,
                "kernels call no associated functions but those of numbers; write a free function \
                 marked `#[function]`, a struct literal, or a constant in `const { .. }`",
            ),
        }
    }
}
