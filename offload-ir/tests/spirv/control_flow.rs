//! Exits over any distance. Each thread hashes the path that it takes, and so does an interpreter.

use crate::sketch::{Case, Expected, OUTPUT, Sketch, THREADS};
use anyhow::{Result, ensure};
use offload_ir::spirv::{self, Dialect, FloatControls};
use offload_ir::*;

const HASH: Variable = Variable(0);

/// Writes seeded random control flow.
struct Author {
    seed: u64,
    last_label: u32,
    scopes: Vec<Label>,
    /// The values that the next statement may use.
    visible: Vec<Value>,
}

impl Author {
    fn below(&mut self, limit: usize) -> usize {
        self.seed = self.seed.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.seed >> 33) as usize % limit
    }

    /// Stirs an earlier value into the hash.
    fn stir(&mut self, sketch: &mut Sketch) -> Value {
        let hash = sketch.value(Type::I64, Expr::Get(HASH));
        let earlier = self.below(self.visible.len());
        let sum = sketch.binary(Binary::Add, hash, self.visible[earlier]);
        let product = sketch.with(Binary::Mul, sum, self.seed | 1);
        sketch.push(Statement::Set(HASH, product));
        self.visible.push(product);
        product
    }

    /// It holds for about one thread in `odds`.
    fn condition(&mut self, sketch: &mut Sketch, odds: u64) -> Value {
        let hash = self.stir(sketch);
        sketch.with(Binary::Less, hash, u64::MAX / odds)
    }

    fn list(
        &mut self,
        sketch: &mut Sketch,
        write: impl FnOnce(&mut Self, &mut Sketch),
    ) -> Vec<Statement> {
        let visible = self.visible.len();
        let list = sketch.list(|sketch| write(self, sketch));
        self.visible.truncate(visible);
        list
    }

    fn scope(&mut self, sketch: &mut Sketch, write: impl FnOnce(&mut Self, &mut Sketch)) {
        self.last_label += 1;
        let label = Label(self.last_label);
        self.scopes.push(label);
        let body = self.list(sketch, write);
        self.scopes.pop();
        sketch.push(Statement::Scope(label, body));
    }

    fn exit(&mut self) -> Statement {
        let scope = self.below(self.scopes.len());
        Statement::Exit(self.scopes[scope])
    }

    fn check(&mut self, sketch: &mut Sketch, odds: u64) {
        let is_bad = self.condition(sketch, odds);
        let fault = self.list(sketch, |author, sketch| {
            author.stir(sketch);
            sketch.push(author.exit());
        });
        sketch.push(Statement::If(is_bad, fault, Vec::new()));
    }

    /// A loop of at most three rounds.
    fn repeat(&mut self, sketch: &mut Sketch, write: impl FnOnce(&mut Self, &mut Sketch)) {
        let counter = Variable(sketch.kernel.variables.len() as u32);
        sketch.kernel.variables.push(Type::I64);
        let zero = sketch.constant(Type::I64, 0);
        sketch.push(Statement::Set(counter, zero));
        self.scope(sketch, |author, sketch| {
            let done = Statement::Exit(Label(author.last_label));
            let body = author.list(sketch, |author, sketch| {
                let round = sketch.value(Type::I64, Expr::Get(counter));
                let is_done = sketch.with(Binary::Equal, round, 3);
                sketch.push(Statement::If(is_done, vec![done], Vec::new()));
                author.visible.push(round);
                author.scope(sketch, write);
                let next = sketch.with(Binary::Add, round, 1);
                sketch.push(Statement::Set(counter, next));
            });
            sketch.push(Statement::Loop(body));
        });
    }

    fn anything(&mut self, sketch: &mut Sketch, depth: u32) {
        let inner = |author: &mut Self, sketch: &mut Sketch| author.anything(sketch, depth - 1);
        for _ in 0..self.below(3) + usize::from(depth > 1) {
            match if depth == 0 { 0 } else { self.below(6) } {
                0 | 1 => self.check(sketch, 6),
                2 => self.scope(sketch, inner),
                3 => self.repeat(sketch, inner),
                _ => {
                    let condition = self.condition(sketch, 2);
                    let (then, otherwise) = (self.list(sketch, inner), self.list(sketch, inner));
                    sketch.push(Statement::If(condition, then, otherwise));
                }
            }
        }
        match self.below(8) {
            0 | 1 => sketch.push(self.exit()),
            2 => {}
            _ => _ = self.stir(sketch),
        }
    }
}

fn hashing(name: &str, write: impl FnOnce(&mut Author, &mut Sketch)) -> Kernel {
    let mut sketch = Sketch::new(name);
    sketch.kernel.variables.push(Type::I64);
    let start = sketch.with(Binary::Add, sketch.item, 1);
    sketch.push(Statement::Set(HASH, start));
    let mut author = Author { seed: 1, last_label: 0, scopes: Vec::new(), visible: vec![start] };
    write(&mut author, &mut sketch);
    let hash = sketch.value(Type::I64, Expr::Get(HASH));
    sketch.store(sketch.slot(OUTPUT, 0, 1), hash);
    sketch.kernel
}

fn many_checks() -> Kernel {
    hashing("many_checks", |author, sketch| {
        author.scope(sketch, |author, sketch| (0..150).for_each(|_| author.check(sketch, 200)));
        author.repeat(sketch, |author, sketch| (0..40).for_each(|_| author.check(sketch, 100)));
    })
}

struct Thread<'a> {
    kernel: &'a Kernel,
    number: u64,
    values: Vec<u64>,
    variables: Vec<u64>,
}

impl Thread<'_> {
    fn value(&self, value: Value) -> u64 {
        self.kernel.constant(value).unwrap_or(self.values[value.0 as usize])
    }

    fn evaluate(&self, expr: Expr) -> u64 {
        let operands = Vec::from_iter(expr.operands().map(|operand| self.value(operand)));
        match (expr, &operands[..]) {
            (Expr::Thread, _) => self.number,
            (Expr::Block, _) => 0,
            (Expr::Get(variable), _) => self.variables[variable.0 as usize],
            (Expr::Convert(..), [a]) => *a,
            (Expr::Binary(Binary::Add, ..), [a, b]) => a.wrapping_add(*b),
            (Expr::Binary(Binary::Mul, ..), [a, b]) => a.wrapping_mul(*b),
            (Expr::Binary(Binary::Less, ..), [a, b]) => (a < b).into(),
            (Expr::Binary(Binary::Equal, ..), [a, b]) => (a == b).into(),
            _ => unreachable!("these kernels have no {expr:?}"),
        }
    }

    /// An error is an exit on its way.
    fn run(&mut self, list: &[Statement]) -> Result<(), Label> {
        for statement in list {
            match statement {
                Statement::Let(value) => {
                    self.values[value.0 as usize] = self.evaluate(self.kernel.expr(*value))
                }
                Statement::Set(to, value) => self.variables[to.0 as usize] = self.value(*value),
                Statement::If(condition, then, _) if self.value(*condition) == 1 => {
                    self.run(then)?
                }
                Statement::If(_, _, otherwise) => self.run(otherwise)?,
                Statement::Scope(label, body) => match self.run(body) {
                    Err(other) if other != *label => return Err(other),
                    _ => {}
                },
                Statement::Loop(body) => loop {
                    self.run(body)?;
                },
                Statement::Exit(label) => return Err(*label),
                _ => {}
            }
        }
        Ok(())
    }
}

pub fn cases() -> Vec<Case> {
    let random = (0..8).map(|seed| {
        hashing(&format!("paths_{seed}"), |author, sketch| {
            author.seed = seed;
            for _ in 0..6 {
                author.scope(sketch, |author, sketch| author.anything(sketch, 4));
            }
        })
    });
    let case = |kernel: Kernel| {
        let expected = Vec::from_iter((0..THREADS.into()).map(|number| {
            let (values, variables) =
                (vec![0; kernel.values.len()], vec![0; kernel.variables.len()]);
            let mut thread = Thread { kernel: &kernel, number, values, variables };
            thread.run(&kernel.body).expect("every exit has its scope");
            (format!("the path of thread {number}"), Expected::Bits(thread.variables[0]))
        }));
        Case { kernel, blocks: 1, input: vec![0], expected }
    };
    random.chain([many_checks()]).map(case).collect()
}

fn text(kernel: &Kernel) -> String {
    spirv::disassemble(&spirv::emit(kernel, Dialect::Vulkan(FloatControls::default())))
}

pub fn checks_nest_shallowly() -> Result<()> {
    let (text, mut merges, mut deepest) = (text(&many_checks()), Vec::new(), 0);
    for line in text.lines() {
        match Vec::from_iter(line.split_whitespace())[..] {
            ["OpSelectionMerge" | "OpLoopMerge", merge, ..] => merges.push(merge),
            [label, "=", "OpLabel"] => merges.retain(|merge| *merge != label),
            _ => {}
        }
        deepest = deepest.max(merges.len());
    }
    ensure!((2..=12).contains(&deepest), "it nests {deepest} deep");
    ensure!(text.matches("OpLoopMerge").count() == 1, "it has loops that the kernel lacks");
    Ok(())
}

pub fn plain_exits_need_no_flag() -> Result<()> {
    let text = text(&hashing("plain", |author, sketch| {
        author.scope(sketch, |author, sketch| {
            (0..3).for_each(|_| author.check(sketch, 2));
            author.repeat(sketch, |author, sketch| _ = author.stir(sketch));
            author.stir(sketch);
        });
    }));
    ensure!(!text.contains("OpConstantTrue"), "it sets a flag:\n{text}");
    Ok(())
}
