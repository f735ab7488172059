//! Calls of helpers, closures and methods. Each is inlined.

use super::atomics::is_atomic_method;
use super::operand::{Operand, Place, USIZE, position};
use super::state::{Call, Flow, Lowering};
use crate::definition::{Definition, Entry};
use crate::syntax::{Expr, Pattern};
use crate::value::Scalar;
use offload_ir::Binary;
use std::rc::Rc;

/// Only recursion gets this deep.
const MAX_DEPTH: usize = 32;

impl Lowering {
    pub(super) fn call_function(
        &mut self,
        definition: &Rc<Definition>,
        arguments: Vec<Operand>,
    ) -> Flow {
        if self.calls.len() > MAX_DEPTH {
            return self
                .refuse("calls are nested over 32 deep; in place of recursion, write a loop");
        }
        let syntax = definition.syntax;
        let variables = vec![None; syntax.variables];
        self.calls.push(Call { definition: Rc::clone(definition), variables });
        let caller = std::mem::replace(&mut self.line, syntax.site.line);
        let result = self.enter(self.calls.len() - 1, syntax.parameters, &syntax.body, arguments);
        self.line = caller;
        self.calls.pop();
        result
    }

    pub(super) fn call_closure(&mut self, closure: &Operand, arguments: Vec<Operand>) -> Flow {
        match Place::Fixed(closure.clone()).target() {
            Place::Fixed(Operand::Closure(parameters, body, call)) if call < self.calls.len() => {
                self.enter(call, parameters, body, arguments)
            }
            _ => self.unsupported(),
        }
    }

    fn enter(
        &mut self,
        call: usize,
        parameters: &[Pattern],
        body: &'static Expr,
        arguments: Vec<Operand>,
    ) -> Flow {
        let outer = (self.call, self.returns_to, self.line);
        (self.call, self.returns_to) = (call, self.exits.len());
        let result = self.with_exit(|this| {
            parameters.iter().zip(&arguments).try_for_each(|(it, value)| this.bind(it, value))?;
            this.expression(body)
        });
        (self.call, self.returns_to, self.line) = outer;
        result
    }

    pub(super) fn call(&mut self, call: &'static Expr) -> Flow {
        match *call {
            Expr::Call(entry, arguments, line) => {
                let arguments = self.expressions(arguments)?;
                self.line = line;
                let Entry::Function(describe) = self.definition().entries[entry] else {
                    return self.unsupported();
                };
                let definition = self.helper(describe);
                self.call_function(&definition, arguments)
            }
            Expr::CallClosure(variable, arguments, line) => {
                let (closure, arguments) = (
                    self.calls[self.call].variables[variable].clone(),
                    self.expressions(arguments)?,
                );
                self.line = line;
                let Some(Place::Fixed(closure)) = closure else { return self.unsupported() };
                self.call_closure(&closure, arguments)
            }
            Expr::Method { name, receiver, arguments, result, line } => {
                let mut receiver = self.place(receiver)?.target();
                let is_atomic = is_atomic_method(name);
                if !is_atomic && self.slot(&receiver).is_some() {
                    // A number is read before the arguments can change it.
                    receiver = Place::Fixed(self.read(&receiver)?);
                }
                let arguments = self.expressions(arguments)?;
                self.line = line;
                if let Place::Fixed(Operand::Block) = receiver {
                    return self.block_method(name, &arguments, result);
                }
                let numbers =
                    arguments.iter().map(|it| self.as_number(it)).collect::<Flow<Vec<_>>>()?;
                match receiver {
                    _ if is_atomic => self.atomic_method(name, &receiver, &numbers),
                    Place::Fixed(Operand::Number(number)) => {
                        self.number_method(name, number, &numbers)
                    }
                    Place::Fixed(Operand::Total(how, own)) => self.include(how, &own, &numbers),
                    _ => self.view_method(name, &receiver),
                }
            }
            _ => self.unsupported(),
        }
    }

    fn view_method(&mut self, name: &str, receiver: &Place) -> Flow {
        let len = self.len_of(receiver)?;
        Ok(match name {
            "len" => USIZE.with(len).into(),
            "is_empty" => Scalar::Bool.with(self.code.with_constant(Binary::Equal, len, 0)).into(),
            "origin" | "size" => {
                let view = self.view_of(receiver)?;
                position(&if name == "size" { view.size } else { view.origin }[..view.axes])
            }
            _ => return self.unsupported(),
        })
    }
}
