//! Running a stored kernel. A block's threads take each statement together, so a barrier has nothing
//! left to do. `None` means that the kernel's parts do not fit together.

use super::image::{Stored, StoredError};
use crate::constants::{self, mask};
use crate::{
    Access, Address, Atomic, Binary, Expr, Kernel, Label, Parameter, Place, Space, Statement, Type,
    Value, Width,
};
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// The most words of values, variables and arrays in a block.
const MAX_WORDS: usize = 1 << 27;

/// The threads that are still running a list of statements.
type Threads = Vec<usize>;

struct Block<'a> {
    kernel: &'a Kernel,
    number: u64,
    threads: usize,
    arguments: Vec<u64>,
    /// Each of these has a word for every thread, side by side.
    values: Vec<u64>,
    variables: Vec<u64>,
    arrays: Vec<Vec<u64>>,
    /// The threads that have left each enclosing scope.
    scopes: Vec<(Label, Threads)>,
    fault: u64,
}

impl Stored {
    /// Runs some blocks of a launch.
    ///
    /// # Safety
    /// The kernel is trusted, and these are blocks and arguments of a launch that it allows.
    pub unsafe fn run(&self, blocks: Range<u64>, arguments: &[u8]) -> Result<(), StoredError> {
        let mut block = Block::new(self, arguments).ok_or(StoredError::Damaged)?;
        for number in blocks {
            block.number = number;
            let mut all = Vec::from_iter(0..block.threads);
            // SAFETY: the caller guarantees that the kernel keeps to its buffers.
            unsafe { block.list(&self.kernel.body, &mut all) }.ok_or(StoredError::Damaged)?;
            if let Some(fault) = block.fault.checked_sub(1) {
                let message = self.faults.get(fault as usize).ok_or(StoredError::Damaged)?;
                return Err(StoredError::Fault(message.clone()));
            }
        }
        Ok(())
    }
}

impl<'a> Block<'a> {
    fn new(Stored { kernel, offsets, .. }: &'a Stored, bytes: &[u8]) -> Option<Self> {
        let threads = Some(kernel.threads as usize).filter(|it| (1..=1024).contains(it))?;
        let copies = |space| if space == Space::Thread { threads } else { 1 };
        let lens = kernel.arrays.iter().map(|array| array.len as usize * copies(array.space));
        let words = (kernel.values.len() + kernel.variables.len()) * threads;
        if lens.clone().fold(words, usize::saturating_add) > MAX_WORDS {
            return None;
        }
        let argument = |(parameter, offset): (&Parameter, &u32)| {
            let rest = bytes.get(*offset as usize..)?;
            match parameter {
                Parameter::Scalar(ty) if ty.size() == 4 => {
                    Some(u32::from_ne_bytes(*rest.first_chunk()?).into())
                }
                _ => Some(u64::from_ne_bytes(*rest.first_chunk()?)),
            }
        };
        let start = |(_, expr): &(Type, Expr)| {
            std::iter::repeat_n(if let Expr::Constant(bits) = expr { *bits } else { 0 }, threads)
        };
        Some(Self {
            kernel,
            number: 0,
            threads,
            arguments: kernel
                .parameters
                .iter()
                .zip(offsets)
                .map(argument)
                .collect::<Option<_>>()?,
            values: kernel.values.iter().flat_map(start).collect(),
            variables: vec![0; kernel.variables.len() * threads],
            arrays: lens.map(|len| vec![0; len]).collect(),
            scopes: Vec::new(),
            fault: 0,
        })
    }

    fn get(&self, Value(value): Value, thread: usize) -> Option<u64> {
        self.values.get(value as usize * self.threads + thread).copied()
    }

    fn type_of(&self, Value(value): Value) -> Option<Type> {
        Some(self.kernel.values.get(value as usize)?.0)
    }

    /// Leaves in `active` the threads that reach the end of the list.
    ///
    /// # Safety
    /// The kernel keeps to its buffers.
    unsafe fn list(&mut self, statements: &[Statement], active: &mut Threads) -> Option<()> {
        // SAFETY: the caller's guarantee covers every statement.
        unsafe {
            for statement in statements {
                match *statement {
                    _ if active.is_empty() => break,
                    Statement::If(condition, ref then, ref otherwise) => {
                        let holds = |thread: &mut usize| self.get(condition, *thread) == Some(1);
                        let mut taken = active.extract_if(.., holds).collect();
                        self.list(then, &mut taken)?;
                        self.list(otherwise, active)?;
                        active.append(&mut taken);
                    }
                    Statement::Scope(label, ref body) => {
                        self.scopes.push((label, Vec::new()));
                        self.list(body, active)?;
                        active.append(&mut self.scopes.pop()?.1);
                    }
                    Statement::Loop(ref body) => {
                        while !active.is_empty() {
                            self.list(body, active)?;
                        }
                    }
                    Statement::Exit(label) => {
                        self.scopes.iter_mut().rfind(|(open, _)| *open == label)?.1.append(active);
                    }
                    _ => active.iter().try_for_each(|thread| self.simple(statement, *thread))?,
                }
            }
        }
        Some(())
    }

    /// # Safety
    /// The kernel keeps to its buffers.
    unsafe fn simple(&mut self, statement: &Statement, thread: usize) -> Option<()> {
        match *statement {
            Statement::Let(Value(value)) => {
                let (ty, expr) = *self.kernel.values.get(value as usize)?;
                // SAFETY: the caller guarantees that the kernel keeps to its buffers.
                let result = unsafe { self.evaluate(ty, expr, thread) }?;
                self.values[value as usize * self.threads + thread] = result;
            }
            Statement::Set(variable, value) => {
                let value = self.get(value, thread)?;
                *self.variables.get_mut(variable.0 as usize * self.threads + thread)? = value;
            }
            // Only a fault's report is volatile, and its first word is the fault's number.
            Statement::Store(_, value, Access::Volatile) if self.fault == 0 => {
                self.fault = self.get(value, thread)?;
            }
            Statement::Store(place, value, Access::Plain | Access::Atomic) => {
                let (ty, value) = (self.type_of(value)?, self.get(value, thread)?);
                // SAFETY: the caller guarantees that the kernel keeps to its buffers.
                unsafe { self.access(place, ty, thread, |_| Some(value)) }?;
            }
            _ => {}
        }
        Some(())
    }

    /// # Safety
    /// The kernel keeps to its buffers.
    unsafe fn evaluate(&mut self, ty: Type, expr: Expr, thread: usize) -> Option<u64> {
        let mut operands = [0; 3];
        for (bits, operand) in operands.iter_mut().zip(expr.operands()) {
            *bits = self.get(operand, thread)?;
        }
        let [a, b, c] = operands;
        // SAFETY: the caller guarantees that the kernel keeps to its buffers.
        unsafe {
            match expr {
                Expr::Constant(bits) => Some(bits),
                Expr::Parameter(position) => self.arguments.get(position as usize).copied(),
                Expr::Thread => Some(thread as u64),
                Expr::Block => Some(self.number),
                Expr::Unary(op, _) => Some(constants::unary(op, ty, a)),
                Expr::Binary(op, left, _) => constants::binary(op, self.type_of(left)?, a, b),
                Expr::MulAdd(..) => Some(constants::mul_add(ty, [a, b, c])),
                Expr::Select(..) => Some(if a == 1 { b } else { c }),
                Expr::Convert(how, from) => constants::convert(how, self.type_of(from)?, ty, a),
                Expr::Get(variable) => {
                    self.variables.get(variable.0 as usize * self.threads + thread).copied()
                }
                Expr::Load(_, Access::Volatile) => Some(self.fault),
                Expr::Load(place, _) => self.access(place, ty, thread, |_| None),
                Expr::Atomic(op, place, _) => {
                    self.access(place, ty, thread, |old| changed(op, ty, old, b))
                }
                Expr::CompareExchange(place, ..) => {
                    self.access(place, ty, thread, |old| (old == b).then_some(c))
                }
                Expr::AnyInBlock(_) => None,
            }
        }
    }

    /// Gives what a place holds, and stores what `change` makes of that, if anything.
    ///
    /// # Safety
    /// A place in a buffer is valid and aligned, and writable if `change` gives a value.
    unsafe fn access(
        &mut self,
        place: Place,
        ty: Type,
        thread: usize,
        change: impl Fn(u64) -> Option<u64>,
    ) -> Option<u64> {
        let index = self.get(place.index(), thread)?;
        let Address { buffer, scale, offset, width, .. } = match place {
            Place::Buffer(address) => address,
            Place::Element { array, offset, .. } => {
                let mut position = (index as u32).wrapping_add_signed(offset) as usize;
                if self.kernel.arrays.get(array.0 as usize)?.space == Space::Thread {
                    position = position * self.threads + thread;
                }
                let element = self.arrays[array.0 as usize].get_mut(position)?;
                return Some(std::mem::replace(element, change(*element).unwrap_or(*element)));
            }
        };
        let start = self.arguments.get(buffer as usize)?.wrapping_add_signed(offset.into());
        let address = start.wrapping_add(index.wrapping_mul(scale.into())) as usize;
        macro_rules! update {
            ($atomic:ty) => {{
                // SAFETY: the caller guarantees that the place is valid and aligned.
                let word = unsafe { <$atomic>::from_ptr(with_exposed_provenance_mut(address)) };
                // SeqCst does what the kernel's fences would, for blocks on other cores.
                let (Ok(old) | Err(old)) =
                    word.fetch_update(SeqCst, SeqCst, |old| change(old as _).map(|new| new as _));
                Some(old as u64 & mask(ty))
            }};
        }
        match (width, ty.size()) {
            (Width::Byte, _) => update!(AtomicU8),
            (Width::Half, _) => update!(AtomicU16),
            (Width::Whole, 4) => update!(AtomicU32),
            (Width::Whole, _) => update!(AtomicU64),
        }
    }
}

fn changed(op: Atomic, ty: Type, old: u64, operand: u64) -> Option<u64> {
    let op = match op {
        Atomic::Exchange => return Some(operand),
        Atomic::Add | Atomic::AddFloat => Binary::Add,
        Atomic::Min => Binary::Min,
        Atomic::MinSigned => Binary::MinSigned,
        Atomic::Max => Binary::Max,
        Atomic::MaxSigned => Binary::MaxSigned,
        Atomic::And => Binary::And,
        Atomic::Or => Binary::Or,
        Atomic::Xor => Binary::Xor,
    };
    constants::binary(op, ty, old, operand)
}
