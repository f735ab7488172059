//! A function's statements.

use super::tokens::Tokens;
use super::tree::{Instruction, Operand, Statement};
use crate::error::Result;
use crate::types::Type;

impl<'a> Tokens<'a> {
    /// Reads up to the brace that closes the function.
    pub(super) fn body(&mut self) -> Result<Vec<Statement<'a>>> {
        let (mut body, mut depth) = (Vec::new(), 0);
        loop {
            if self.accept("{") {
                depth += 1;
                body.push(Statement::Open);
            } else if self.accept("}") {
                if depth == 0 {
                    return Ok(body);
                }
                depth -= 1;
                body.push(Statement::Close);
            } else if self.accept(".reg") {
                body.extend(self.registers()?);
            } else if self.accept(".pragma") {
                self.skip_past(";")?;
            } else if self.peek().starts_with('.') {
                body.push(Statement::Variable(self.variable()?));
                self.expect(";")?;
            } else {
                body.extend(self.label_or_instruction()?);
            }
        }
    }

    fn registers(&mut self) -> Result<Vec<Statement<'a>>> {
        let of = self.directive(Type::named).ok_or_else(|| self.unknown("a type"))?;
        self.list(";", |tokens| {
            let (name, mut count) = (tokens.name()?, None);
            if tokens.accept("<") {
                count = Some(tokens.integer()?);
                tokens.expect(">")?;
            }
            Ok(Statement::Registers { name, count, of })
        })
    }

    fn label_or_instruction(&mut self) -> Result<Option<Statement<'a>>> {
        let line = self.line();
        let guard = if self.accept("@") { Some(self.scalar()?) } else { None };
        let name = self.name()?;
        if !self.accept(":") {
            let operands = self.list(";", Self::operand)?;
            let instruction = Instruction { line, guard, opcode: name, operands };
            return Ok(Some(Statement::Instruction(instruction)));
        }
        if self.accept(".branchtargets") {
            return Ok(Some(Statement::BranchTargets(name, self.list(";", Self::name)?)));
        }
        // A call is checked against its callee when it runs.
        if self.accept(".callprototype") || self.accept(".calltargets") {
            return self.skip_past(";").map(|()| None);
        }
        Ok(Some(Statement::Label(name)))
    }

    fn scalar(&mut self) -> Result<Operand<'a>> {
        if self.accept("!") {
            Ok(Operand::Not(self.name()?))
        } else if self.is_at_name() {
            Ok(Operand::Name(self.name()?, self.offset()?))
        } else {
            self.literal().map(Operand::Literal)
        }
    }

    fn scalar_or_list(&mut self) -> Result<Operand<'a>> {
        if self.accept("{") {
            self.list("}", Self::scalar).map(Operand::List)
        } else if self.accept("(") {
            self.list(")", Self::scalar).map(Operand::List)
        } else {
            self.scalar()
        }
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        if self.accept("[") {
            return self.list("]", Self::scalar_or_list).map(Operand::Address);
        }
        let first = self.scalar_or_list()?;
        Ok(if self.accept("|") { Operand::Both(Box::new([first, self.scalar()?])) } else { first })
    }
}
