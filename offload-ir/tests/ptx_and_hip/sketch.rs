//! Writes kernels exactly as stated, which the builder would simplify.

use offload_ir::*;

/// Its first parameter is a buffer that it writes, and its second is one that it only reads.
pub struct Sketch {
    pub kernel: Kernel,
    labels: u32,
}

impl Sketch {
    pub fn new(name: &str) -> Self {
        let buffers = [true, false].map(|is_written| Parameter::Buffer { is_written, align: 16 });
        let parameters = buffers.into();
        let kernel = Kernel { name: name.into(), threads: 1, parameters, ..Kernel::default() };
        Self { kernel, labels: 0 }
    }

    pub fn push(&mut self, statement: Statement) {
        self.kernel.body.push(statement);
    }

    pub fn define(&mut self, of: Type, expr: Expr) -> Value {
        let value = Value(self.kernel.values.len() as u32);
        self.kernel.values.push((of, expr));
        if !matches!(expr, Expr::Constant(_)) {
            self.push(Statement::Let(value));
        }
        value
    }

    pub fn constant(&mut self, of: Type, bits: u64) -> Value {
        self.define(of, Expr::Constant(bits))
    }

    pub fn binary(&mut self, operation: Binary, a: Value, b: Value) -> Value {
        let of = if operation.is_comparison() { Type::Bool } else { self.kernel.type_of(a) };
        self.define(of, Expr::Binary(operation, a, b))
    }

    pub fn with_constant(&mut self, operation: Binary, a: Value, bits: u64) -> Value {
        let b = self.constant(self.kernel.type_of(a), bits);
        self.binary(operation, a, b)
    }

    /// The place at an `I32` index times `scale`, plus `offset`.
    pub fn place(&mut self, buffer: u32, index: Value, scale: u32, offset: i32) -> Place {
        let index = self.define(Type::I64, Expr::Convert(Conversion::ZeroExtend, index));
        Place::Buffer(Address { buffer, index, scale, offset, width: Width::Whole })
    }

    pub fn fixed(&mut self, buffer: u32, offset: i32) -> Place {
        let index = self.constant(Type::I64, 0);
        Place::Buffer(Address { buffer, index, scale: 4, offset, width: Width::Whole })
    }

    pub fn load(&mut self, of: Type, place: Place) -> Value {
        self.define(of, Expr::Load(place, Access::Plain))
    }

    pub fn input(&mut self, of: Type, offset: i32) -> Value {
        let place = self.fixed(1, offset);
        self.load(of, place)
    }

    pub fn output(&mut self, offset: i32, value: Value) {
        let place = self.fixed(0, offset);
        self.push(Statement::Store(place, value, Access::Plain));
    }

    /// An `I32` that starts with these bits.
    pub fn variable(&mut self, bits: u64) -> Variable {
        let variable = Variable(self.kernel.variables.len() as u32);
        self.kernel.variables.push(Type::I32);
        let start = self.constant(Type::I32, bits);
        self.set(variable, start);
        variable
    }

    pub fn get(&mut self, variable: Variable) -> Value {
        self.define(Type::I32, Expr::Get(variable))
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        self.push(Statement::Set(variable, value));
    }

    pub fn list(&mut self, body: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let start = self.kernel.body.len();
        body(self);
        self.kernel.body.split_off(start)
    }

    pub fn scope(&mut self, body: impl FnOnce(&mut Self, Label)) {
        self.labels += 1;
        let label = Label(self.labels);
        let body = self.list(|sketch| body(sketch, label));
        self.push(Statement::Scope(label, body));
    }

    pub fn repeat(&mut self, body: impl FnOnce(&mut Self, Label)) {
        self.scope(|sketch, label| {
            let body = sketch.list(|sketch| body(sketch, label));
            sketch.push(Statement::Loop(body));
        });
    }

    pub fn exit_if(&mut self, condition: Value, label: Label) {
        self.push(Statement::If(condition, vec![Statement::Exit(label)], Vec::new()));
    }

    /// A loop from zero up to `end`.
    pub fn count(&mut self, end: Value, body: impl FnOnce(&mut Self, Value)) {
        let counter = self.variable(0);
        self.repeat(|sketch, label| {
            let i = sketch.get(counter);
            let is_over = sketch.binary(Binary::LessOrEqual, end, i);
            sketch.exit_if(is_over, label);
            body(sketch, i);
            let next = sketch.with_constant(Binary::Add, i, 1);
            sketch.set(counter, next);
        });
    }
}
