//! What is in scope while a kernel is written.
//!
//! The source must pass the borrow checker, so an expression changes only the variables that it
//! declares itself. Each function keeps a hash, which takes in every variable as its scope ends.

use crate::random::Random;
use crate::types::{FLOATS, Number, SIGNED, Type, UNSIGNED};

#[derive(Clone)]
pub struct Variable {
    /// It may be an expression, such as `(*y)`.
    pub name: String,
    pub ty: Type,
    pub is_mutable: bool,
    /// It is an integer from zero to this.
    pub most: Option<u64>,
}

/// A loop or a labelled block.
#[derive(Clone)]
pub struct Target {
    pub label: String,
    pub is_loop: bool,
    pub result: Option<Type>,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    pub targets: Vec<Target>,
    /// The variable that holds the function's hash.
    pub hash: String,
    pub returns: Returns,
    pub loops: u32,
    /// It is a block's own code, which can start steps.
    pub is_uniform: bool,
    /// It sees the kernel's buffer of atomics.
    pub has_bins: bool,
}

/// What `return` leaves.
#[derive(Clone, Default)]
pub enum Returns {
    #[default]
    Kernel,
    Nothing,
    Number(Number),
    /// A step's closure, outside its body, has no `return`.
    Never,
}

pub struct Helper {
    pub name: String,
    /// After some records it takes a mutable reference and a value, of these types.
    pub parameters: [Type; 2],
    pub result: Number,
}

pub struct Generator {
    pub random: Random,
    pub scope: Scope,
    pub helpers: Vec<Helper>,
    /// The integers that this kernel prefers, so that its values meet each other.
    favourites: [Number; 2],
    /// About how many more operations may be written.
    pub budget: u32,
    /// How many more operations may be written that can fault.
    pub risks: u32,
    names: u32,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut random = Random(seed);
        let favourites = [random.pick(&UNSIGNED), random.pick(&[UNSIGNED, SIGNED].concat())];
        let (scope, helpers) = Default::default();
        Self { random, scope, helpers, favourites, budget: 0, risks: 0, names: 0 }
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Brings a new variable into scope.
    pub fn declare(&mut self, ty: Type, is_mutable: bool) -> String {
        let name = self.name("v");
        self.bring(&name, ty, is_mutable);
        name
    }

    /// Like `declare`, for an integer from zero to `most`.
    pub fn declare_bounded(&mut self, number: Number, most: u64) -> String {
        let (name, ty) = (self.name("v"), Type::Number(number));
        let variable = Variable { name: name.clone(), ty, is_mutable: false, most: Some(most) };
        self.scope.variables.push(variable);
        name
    }

    pub fn bring(&mut self, name: &str, ty: Type, is_mutable: bool) {
        self.scope.variables.push(Variable { name: name.into(), ty, is_mutable, most: None });
    }

    /// Takes a variable out of scope, since it is borrowed.
    pub fn hide(&mut self, name: &str) {
        self.scope.variables.retain(|variable| variable.name != name);
    }

    /// Undoes whatever `write` does to the scope.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let written = write(self);
        self.scope = outer;
        written
    }

    /// Lets nothing that is in scope change.
    pub fn freeze(&mut self) {
        self.scope.variables.iter_mut().for_each(|variable| variable.is_mutable = false);
    }

    /// Whether there is room for one more operation.
    pub fn spend(&mut self) -> bool {
        self.budget = self.budget.saturating_sub(1);
        self.budget > 0
    }

    /// Whether to leave out the guard of an operation that can fault.
    pub fn takes_risk(&mut self) -> bool {
        let takes = self.risks > 0 && self.random.one_in(4);
        self.risks -= u32::from(takes);
        takes
    }

    pub fn integer_type(&mut self) -> Number {
        match self.random.below(4) {
            0 => self.random.pick(&UNSIGNED),
            1 => self.random.pick(&SIGNED),
            _ => self.random.pick(&self.favourites),
        }
    }

    pub fn number_type(&mut self) -> Number {
        if self.random.one_in(4) { self.random.pick(&FLOATS) } else { self.integer_type() }
    }

    pub fn scalar_type(&mut self) -> Type {
        if self.random.one_in(8) { Type::Bool } else { Type::Number(self.number_type()) }
    }

    pub fn any_type(&mut self) -> Type {
        match self.random.below(14) {
            0 => Type::Tuple(vec![self.scalar_type(), self.scalar_type()]),
            1 => Type::Mixed,
            // Lowering treats arrays of over eight elements differently.
            2..=4 => Type::Array(Box::new(self.scalar_type()), self.random.pick(&[1, 3, 4, 9, 16])),
            5 => Type::Array(Box::new(self.any_type()), 2),
            _ => self.scalar_type(),
        }
    }
}
