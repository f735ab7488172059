//! A module's directives, variables and function headers.

use super::tokens::Tokens;
use super::tree::{Function, Initial, Literal, Tree, Variable};
use crate::LoadError;
use crate::address::Space;
use crate::error::Result;
use crate::types::Type;

/// Keeps the sizes in a damaged text from overflowing.
const LARGEST_VARIABLE: u64 = 1 << 32;

pub(crate) fn parse(text: &str) -> Result<Tree<'_>> {
    let mut tokens = Tokens::of(text)?;
    let mut tree = tokens.preamble()?;
    while !tokens.peek().is_empty() {
        let is_extern = tokens.accept(".extern");
        _ = tokens.accept(".visible") || tokens.accept(".weak") || tokens.accept(".common");
        match tokens.peek() {
            ".entry" | ".func" => tree.functions.push(tokens.function()?),
            ".global" | ".const" | ".shared" => {
                tree.variables.push(Variable { is_extern, ..tokens.variable()? });
                tokens.expect(";")?;
            }
            ".alias" => {
                tokens.next()?;
                let alias = tokens.name()?;
                tokens.expect(",")?;
                tree.aliases.push((alias, tokens.name()?));
                tokens.expect(";")?;
            }
            ".pragma" => tokens.skip_past(";")?,
            ".section" => tokens.skip_past("}")?,
            _ => return Err(tokens.expected("a declaration")),
        }
    }
    Ok(tree)
}

impl<'a> Tokens<'a> {
    fn preamble(&mut self) -> Result<Tree<'a>> {
        self.expect(".version")?;
        let numbers = self.peek().split_once('.');
        let version = numbers.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
        let version = version.ok_or_else(|| self.expected("a version"))?;
        self.next()?;
        self.expect(".target")?;
        let target = self.name()?;
        while self.accept(",") {
            self.name()?;
        }
        if self.accept(".address_size") && !self.accept("64") {
            return Err(LoadError::unsupported(self.line(), ".address_size 32"));
        }
        Ok(Tree { version, target, ..Tree::default() })
    }

    /// The error for a directive that is not known here, or else for the lack of `what`.
    pub(super) fn unknown(&self, what: &str) -> LoadError {
        match self.peek() {
            name if name.starts_with('.') => LoadError::unsupported(self.line(), name),
            _ => self.expected(what),
        }
    }

    /// Takes the next token if it is a directive that `named` knows.
    pub(super) fn directive<T>(&mut self, named: impl Fn(&str) -> Option<T>) -> Option<T> {
        let found = named(self.peek().strip_prefix('.')?)?;
        self.next().ok().map(|_| found)
    }

    pub(super) fn variable(&mut self) -> Result<Variable<'a>> {
        let line = self.line();
        let space = self.directive(Space::named).ok_or_else(|| self.unknown("a state space"))?;
        let (mut align, mut scalar, mut count) = (None, None, 1_u64);
        while !self.is_at_name() {
            if self.accept(".align") {
                align = Some(self.integer::<u64>()?);
            } else if self.accept(".ptr") {
                // These describe what is pointed to.
                self.directive(Space::named);
                if self.accept(".align") {
                    self.literal()?;
                }
            } else if self.accept(".attribute") {
                self.skip_past(")")?;
            } else if let Some(width) = self.directive(|it| it.strip_prefix('v')?.parse().ok()) {
                count = width;
            } else {
                scalar = Some(self.directive(Type::named).ok_or_else(|| self.unknown("a type"))?);
            }
        }
        let scalar = scalar.ok_or_else(|| self.expected("a type"))?;
        let align = align.unwrap_or(scalar.bytes().saturating_mul(count));
        let name = self.name()?;
        while self.accept("[") {
            count = count.saturating_mul(if self.peek() == "]" { 0 } else { self.integer()? });
            self.expect("]")?;
        }
        let initial = if self.accept("=") { self.initializer()? } else { Vec::new() };
        let bytes = scalar.bytes().saturating_mul(count.max(initial.len() as u64));
        if !align.is_power_of_two() || bytes.max(align) > LARGEST_VARIABLE {
            return Err(LoadError::invalid(line, format!("{name} has a bad size or alignment")));
        }
        Ok(Variable { name, line, space, scalar, align, bytes, is_extern: false, initial })
    }

    fn initializer(&mut self) -> Result<Vec<Initial<'a>>> {
        let (mut values, mut depth) = (Vec::new(), 0);
        loop {
            while self.accept("{") {
                depth += 1;
            }
            if self.peek() != "}" {
                values.push(self.initial()?);
            }
            while depth > 0 && self.accept("}") {
                depth -= 1;
            }
            if depth == 0 {
                return Ok(values);
            }
            self.expect(",")?;
        }
    }

    fn initial(&mut self) -> Result<Initial<'a>> {
        if self.is_at_name() {
            return self.address(u64::MAX);
        }
        match self.literal()? {
            Literal::Integer(mask @ 1..) if self.accept("(") => {
                let part = self.address(mask)?;
                self.expect(")").map(|()| part)
            }
            literal => Ok(Initial::Literal(literal)),
        }
    }

    /// Only globals, constants and functions can be named here, and their addresses are generic.
    fn address(&mut self, mask: u64) -> Result<Initial<'a>> {
        let mut name = self.name()?;
        if name == "generic" && self.accept("(") {
            name = self.name()?;
            self.expect(")")?;
        }
        Ok(Initial::Address { name, offset: self.offset()?, mask })
    }

    fn parameters(&mut self) -> Result<Vec<Variable<'a>>> {
        if self.accept("(") { self.list(")", Self::variable) } else { Ok(Vec::new()) }
    }

    fn shape(&mut self) -> Result<[u32; 3]> {
        let mut shape = [self.integer()?, 1, 1];
        for extent in &mut shape[1..] {
            if self.accept(",") {
                *extent = self.integer()?;
            }
        }
        Ok(shape)
    }

    fn function(&mut self) -> Result<Function<'a>> {
        let mut function = Function {
            line: self.line(),
            is_kernel: self.next()? == ".entry",
            result: self.parameters()?.pop(),
            name: self.name()?,
            parameters: self.parameters()?,
            ..Function::default()
        };
        while !self.accept(";") {
            if self.accept("{") {
                function.body = Some(self.body()?);
                break;
            } else if self.accept(".maxntid") {
                function.most_threads = Some(self.shape()?);
            } else if self.accept(".reqntid") {
                function.required_block = Some(self.shape()?);
            } else if [".minnctapersm", ".maxnreg", ".maxclusterrank"]
                .iter()
                .any(|it| self.accept(it))
            {
                self.literal()?;
            } else if self.accept(".pragma") {
                self.skip_past(";")?;
            } else if !self.accept(".noreturn") {
                return Err(self.unknown("a body"));
            }
        }
        Ok(function)
    }
}
