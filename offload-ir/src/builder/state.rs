//! What a builder holds, and where it puts each expression.

use crate::constants::mask;
use crate::{Binary, Expr, Kernel, Label, Parameter, Statement, Type, Value, Variable};
use rustc_hash::FxHashMap;

/// Holds the number of the check that has failed, or else zero.
pub(super) const FAULT: Variable = Variable(0);

/// The scope of the kernel's own code.
pub(super) const BODY: Label = Label(0);

/// Makes a [`Kernel`] of statements that are given in order.
///
/// It folds constants, shares equal expressions, moves invariant ones out of loops, and drops the
/// checks that it can prove. Code runs alike in all threads of a block, except within a
/// [step](Self::begin_step), and the builder puts barriers between the steps that need them.
#[derive(Debug)]
pub struct Builder {
    pub(super) kernel: Kernel,
    /// The lists that are open, outermost first.
    pub(super) frames: Vec<Frame>,
    frames_opened: u32,
    /// By value.
    pub(super) notes: Vec<Note>,
    shared: FxHashMap<(Type, Expr), Value>,
    /// What is known here, and how to forget it when a list ends.
    pub(super) truths: FxHashMap<Condition, bool>,
    pub(super) learned: Vec<Learned>,
    /// What each element of the thread's arrays is known to hold, and where each array's begin.
    pub(super) contents: Vec<Option<Content>>,
    pub(super) first_content: Vec<usize>,
    /// Every write to `contents`, with what it replaced.
    pub(super) writes: Vec<(usize, Option<Content>)>,
    /// By label.
    pub(super) scopes: Vec<ScopeNote>,
    /// The scope that a failed check leaves.
    pub(super) guard: Label,
    pub(super) statements: usize,
    pub(super) barriers_vote: bool,
}

#[derive(Debug)]
pub(super) struct Frame {
    pub(super) id: u32,
    pub(super) statements: Vec<Statement>,
    /// The `id` of the innermost loop's body, which may be this frame.
    pub(super) innermost_loop: Option<u32>,
    /// The lengths of `learned` and `writes` when it was opened.
    pub(super) learned: usize,
    pub(super) writes: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Note {
    /// The position and `id` of the frame that defines the value.
    depth: usize,
    frame: u32,
    /// As an unsigned integer, it is never more than this.
    pub(super) always_at_most: u64,
    /// Here it is no more than this.
    pub(super) at_most: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Condition {
    Value(Value),
    Comparison(Binary, Value, Value),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Learned {
    Truth(Condition),
    /// With the earlier bound.
    Bound(Value, u64),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Content {
    pub(super) value: Value,
    /// It holds only in this loop's own body, since an inner loop may overwrite it later on.
    pub(super) innermost_loop: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ScopeNote {
    pub(super) exits: u32,
    pub(super) is_step: bool,
}

impl Builder {
    /// Starts a kernel whose blocks have `threads` threads.
    pub fn new(name: &str, threads: u32) -> Self {
        let kernel =
            Kernel { name: name.into(), threads, variables: vec![Type::I32], ..Kernel::default() };
        let mut builder = Self {
            kernel,
            frames: Vec::new(),
            frames_opened: 0,
            notes: Vec::new(),
            shared: FxHashMap::default(),
            truths: FxHashMap::default(),
            learned: Vec::new(),
            contents: Vec::new(),
            first_content: Vec::new(),
            writes: Vec::new(),
            scopes: vec![ScopeNote::default()],
            guard: BODY,
            statements: 0,
            barriers_vote: false,
        };
        // The second frame is the scope `BODY`.
        builder.open();
        builder.open();
        builder
    }

    /// Lets the kernel have [`Expr::AnyInBlock`], by which a block learns of a fault more cheaply.
    pub fn allow_votes(&mut self) {
        self.barriers_vote = true;
    }

    /// The kernel so far, without its body.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// How many statements have been made.
    pub fn size(&self) -> usize {
        self.statements
    }

    /// Declares a parameter, and gives its position.
    pub fn add_parameter(&mut self, parameter: Parameter) -> u32 {
        self.kernel.parameters.push(parameter);
        self.kernel.parameters.len() as u32 - 1
    }

    /// Declares a parameter that is a number.
    pub fn scalar_parameter(&mut self, ty: Type) -> Value {
        let position = self.add_parameter(Parameter::Scalar(ty));
        self.define(0, ty, Expr::Parameter(position), mask(ty))
    }

    /// The thread's number in its block.
    pub fn thread(&mut self) -> Value {
        self.share(0, Type::I32, Expr::Thread, u64::from(self.kernel.threads) - 1)
    }

    /// The block's number.
    pub fn block(&mut self) -> Value {
        self.share(0, Type::I32, Expr::Block, i32::MAX as u64)
    }

    /// The constant with the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & mask(ty);
        self.share(0, ty, Expr::Constant(bits), bits)
    }

    /// True or false.
    pub fn boolean(&mut self, truth: bool) -> Value {
        self.constant(Type::Bool, truth.into())
    }

    pub(super) fn top(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the outermost list stays open")
    }

    pub(super) fn push(&mut self, statement: Statement) {
        self.statements += 1;
        self.top().statements.push(statement);
    }

    pub(super) fn open(&mut self) {
        self.frames_opened += 1;
        self.frames.push(Frame {
            id: self.frames_opened,
            statements: Vec::new(),
            innermost_loop: self.frames.last().and_then(|outer| outer.innermost_loop),
            learned: self.learned.len(),
            writes: self.writes.len(),
        });
    }

    /// Appends statements of a list that has been closed, whose values become visible again.
    pub(super) fn splice(&mut self, statements: Vec<Statement>) {
        let (depth, frame) = (self.frames.len() - 1, self.top().id);
        for statement in &statements {
            if let Statement::Let(value) = statement {
                let note = &mut self.notes[value.0 as usize];
                (note.depth, note.frame) = (depth, frame);
            }
        }
        self.top().statements.extend(statements);
    }

    pub(super) fn is_visible(&self, value: Value) -> bool {
        let Note { depth, frame, .. } = self.notes[value.0 as usize];
        self.frames.get(depth).is_some_and(|open| open.id == frame)
    }

    /// The position of the outermost list that has the operands, and is in no more loops than those.
    pub(super) fn outside_loops(&self, expr: Expr) -> usize {
        let needed = expr.operands().map(|it| self.notes[it.0 as usize].depth).max().unwrap_or(0);
        let is_loop = |frame: &Frame| frame.innermost_loop == Some(frame.id);
        let first_loop = self.frames.iter().skip(needed + 1).position(is_loop);
        first_loop.map_or(self.frames.len() - 1, |position| needed + position)
    }

    /// An equal expression that is visible, or else a new one at the end of the list at `depth`.
    pub(super) fn share(&mut self, depth: usize, ty: Type, expr: Expr, at_most: u64) -> Value {
        if let Some(&known) = self.shared.get(&(ty, expr))
            && self.is_visible(known)
        {
            return known;
        }
        let value = self.define(depth, ty, expr, at_most);
        self.shared.insert((ty, expr), value);
        value
    }

    /// Evaluates `expr` here, whatever has been evaluated before.
    pub(super) fn evaluate(&mut self, ty: Type, expr: Expr) -> Value {
        self.define(self.frames.len() - 1, ty, expr, mask(ty))
    }

    pub(super) fn define(&mut self, depth: usize, ty: Type, expr: Expr, at_most: u64) -> Value {
        let value = Value(self.kernel.values.len() as u32);
        self.kernel.values.push((ty, expr));
        let frame = &mut self.frames[depth];
        self.notes.push(Note { depth, frame: frame.id, always_at_most: at_most, at_most });
        if !matches!(expr, Expr::Constant(_)) {
            self.statements += 1;
            frame.statements.push(Statement::Let(value));
        }
        value
    }
}
