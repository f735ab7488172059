//! What the PTX emitter's passes must save, and what they must leave alone.

use crate::sketch::Sketch;
use offload_ir::Type::*;
use offload_ir::*;
use offload_sim_ptx::{Allocation, Device, Launch, Module, Residence};

macro_rules! cases {
    ($($name:ident),* $(,)?) => { &[$((stringify!($name), $name)),*] };
}

/// A test, which gives its kernel for compilers to judge too.
type Case = fn() -> Kernel;

pub const CASES: &[(&str, Case)] = cases![
    a_round_of_a_checked_loop_has_no_copy_and_one_jump_back,
    variables_that_swap_keep_their_own_registers,
    neighbouring_fields_move_as_vectors,
    no_vector_spans_two_rounds_of_a_loop,
    no_vector_passes_a_store,
    a_short_branch_becomes_a_guard,
    joined_checks_report_the_first_that_fails,
];

/// The buffer that is written, and then the one that is read.
#[repr(align(32))]
struct Memory([[u32; 16]; 2]);

const START: u64 = 0x1000_0000;

// SAFETY: the words stay in place while a launch borrows them, and are aligned like `START`.
unsafe impl Device for Memory {
    fn find(&mut self, _address: u64) -> Result<Allocation, String> {
        let (bytes, host) = (size_of::<Self>() as u64, self.0.as_mut_ptr() as u64);
        Ok(Allocation { start: START, bytes, host, residence: Residence::Device })
    }
}

/// The words that the kernel wrote, and how many instructions it executed.
fn run(kernel: &Kernel, input: &[u32]) -> ([u32; 16], u64) {
    let mut memory = Memory([[0; 16]; 2]);
    memory.0[1][..input.len()].copy_from_slice(input);
    let arguments = &[&START.to_le_bytes()[..], &(START + 64).to_le_bytes()];
    let launch = Launch { kernel: &kernel.name, arguments, ..Launch::default() };
    let instructions = Module::load(&ptx::emit(kernel)).unwrap().run(&launch, &mut memory).unwrap();
    (memory.0[0], instructions)
}

fn a_round_of_a_checked_loop_has_no_copy_and_one_jump_back() -> Kernel {
    let mut sketch = Sketch::new("sum");
    let (end, sum, fault) = (sketch.input(I32, 0), sketch.variable(0), sketch.variable(0));
    sketch.scope(|sketch, far| {
        sketch.count(end, |sketch, i| {
            let is_inside = sketch.with_constant(Binary::Less, i, 4);
            let is_outside = sketch.define(Bool, Expr::Unary(Unary::Not, is_inside));
            let code = sketch.constant(I32, 7);
            let cold = vec![Statement::Set(fault, code), Statement::Exit(far)];
            sketch.push(Statement::If(is_outside, cold, Vec::new()));
            let place = sketch.place(1, i, 4, 4);
            let (old, term) = (sketch.get(sum), sketch.load(I32, place));
            let new = sketch.binary(Binary::Add, old, term);
            sketch.set(sum, new);
        });
    });
    for (offset, variable) in [(0, sum), (4, fault)] {
        let value = sketch.get(variable);
        sketch.output(offset, value);
    }
    let [none, three, four, past] = [0, 3, 4, 5].map(|n| run(&sketch.kernel, &[n, 1, 2, 3, 4]));
    assert_eq!([&none.0[..2], &four.0[..2], &past.0[..2]], [[0, 0], [10, 0], [10, 7]]);
    // The check and the loop's test take two each; the address, load, sum and step one each.
    assert_eq!(four.1 - three.1, 8);
    sketch.kernel
}

fn variables_that_swap_keep_their_own_registers() -> Kernel {
    let mut sketch = Sketch::new("fibonacci");
    let (end, a, b) = (sketch.input(I32, 0), sketch.variable(0), sketch.variable(1));
    let first = sketch.get(b);
    sketch.count(end, |sketch, _| {
        let (old_a, old_b) = (sketch.get(a), sketch.get(b));
        let sum = sketch.binary(Binary::Add, old_a, old_b);
        sketch.set(b, sum);
        sketch.set(a, old_b);
    });
    for (offset, value) in [(0, sketch.get(a)), (4, sketch.get(b)), (8, first)] {
        sketch.output(offset, value);
    }
    assert_eq!(run(&sketch.kernel, &[10]).0[..3], [55, 89, 1]);
    sketch.kernel
}

fn neighbouring_fields_move_as_vectors() -> Kernel {
    let mut sketch = Sketch::new("reverse");
    let mut values = Vec::from([12, 4, 0, 8, 20, 24].map(|offset| sketch.input(I32, offset)));
    values.insert(1, sketch.constant(F32, 9));
    for (at, value) in values.into_iter().enumerate() {
        sketch.output(4 * at as i32, value);
    }
    assert_eq!(run(&sketch.kernel, &[0, 1, 2, 3, 4, 5, 6]).0[..8], [3, 9, 1, 0, 2, 5, 6, 0]);
    let text = ptx::emit(&sketch.kernel);
    let counts = ["ld.global.nc.v4", "ld.global.nc.b32", "st.global.v4", "st.global.v2"];
    assert_eq!(counts.map(|opcode| text.matches(opcode).count()), [1, 2, 1, 1], "{text}");
    sketch.kernel
}

/// It sums the first fields of pairs, until a second field is zero.
fn no_vector_spans_two_rounds_of_a_loop() -> Kernel {
    let mut sketch = Sketch::new("pairs");
    let (counter, sum) = (sketch.variable(0), sketch.variable(0));
    sketch.repeat(|sketch, label| {
        let i = sketch.get(counter);
        let Place::Buffer(pair) = sketch.place(1, i, 8, 0) else { unreachable!() };
        let second = sketch.load(I32, Place::Buffer(Address { offset: 4, ..pair }));
        let is_last = sketch.with_constant(Binary::Equal, second, 0);
        sketch.exit_if(is_last, label);
        let (old, first) = (sketch.get(sum), sketch.load(I32, Place::Buffer(pair)));
        let (new, next) =
            (sketch.binary(Binary::Add, old, first), sketch.with_constant(Binary::Add, i, 1));
        sketch.set(sum, new);
        sketch.set(counter, next);
    });
    let sum = sketch.get(sum);
    sketch.output(0, sum);
    assert_eq!(run(&sketch.kernel, &[10, 1, 20, 1, 40, 0]).0[0], 30);
    sketch.kernel
}

fn no_vector_passes_a_store() -> Kernel {
    let mut sketch = Sketch::new("forward");
    let [first, second] = [0, 4].map(|offset| sketch.fixed(0, offset));
    let (index, five) = (sketch.input(I32, 0), sketch.constant(I32, 5));
    let (before, anywhere) = (sketch.load(I32, first), sketch.place(0, index, 4, 0));
    sketch.push(Statement::Store(anywhere, five, Access::Plain));
    let after = sketch.load(I32, second);
    let sum = sketch.binary(Binary::Add, before, after);
    sketch.output(8, sum);
    assert_eq!(run(&sketch.kernel, &[1]).0[..3], [0, 5, 5]);
    sketch.kernel
}

fn a_short_branch_becomes_a_guard() -> Kernel {
    let mut sketch = Sketch::new("clamp");
    let (input, result) = (sketch.input(I32, 0), sketch.variable(3));
    let is_small = sketch.with_constant(Binary::Less, input, 3);
    sketch.push(Statement::If(is_small, vec![Statement::Set(result, input)], Vec::new()));
    let result = sketch.get(result);
    sketch.output(0, result);
    assert_eq!([2, 8].map(|input| run(&sketch.kernel, &[input]).0[0]), [2, 3]);
    assert!(!ptx::emit(&sketch.kernel).contains("bra"));
    sketch.kernel
}

/// The third check needs a load that only the second makes safe, and a store precedes the fourth.
fn joined_checks_report_the_first_that_fails() -> Kernel {
    let mut sketch = Sketch::new("checks");
    let (fault, [a, b]) = (sketch.variable(0), [0, 4].map(|offset| sketch.input(I32, offset)));
    sketch.scope(|sketch, far| {
        let check = |sketch: &mut Sketch, value, code| {
            let (limit, code) = (sketch.constant(I32, 4), sketch.constant(I32, code));
            let fails = sketch.binary(Binary::Less, limit, value);
            let cold = vec![Statement::Set(fault, code), Statement::Exit(far)];
            sketch.push(Statement::If(fails, cold, Vec::new()));
        };
        check(sketch, a, 1);
        check(sketch, b, 2);
        let place = sketch.place(1, b, 4, 0);
        let found = sketch.load(I32, place);
        check(sketch, found, 3);
        sketch.output(4, found);
        let sum = sketch.binary(Binary::Add, a, b);
        check(sketch, sum, 4);
    });
    let fault = sketch.get(fault);
    sketch.output(0, fault);
    for (input, expected) in [
        ([1, 2, 3], [0, 3]),
        ([9, 2, 3], [1, 0]),
        ([9, 1 << 20, 3], [1, 0]),
        ([1, 1 << 20, 3], [2, 0]),
        ([1, 2, 9], [3, 0]),
        ([4, 2, 3], [4, 3]),
    ] {
        assert_eq!(run(&sketch.kernel, &input).0[..2], expected, "{input:?}");
    }
    assert_eq!(ptx::emit(&sketch.kernel).matches("setp.lt.or").count(), 1);
    sketch.kernel
}
