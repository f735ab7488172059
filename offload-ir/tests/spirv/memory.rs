//! Narrow accesses, arrays, atomics and barriers.

use crate::sketch::{Case, Expected, INPUT, OUTPUT, Sketch, THREADS};
use anyhow::{Result, ensure};
use offload_ir::spirv::{self, Dialect, FloatControls};
use offload_ir::*;

fn case(sketch: Sketch, input: Vec<u64>, expected: impl Iterator<Item = u64>) -> Case {
    let describe = |(slot, bits)| (format!("slot {slot}"), Expected::Bits(bits));
    let expected = expected.enumerate().map(describe).collect();
    Case { kernel: sketch.kernel, blocks: 1, input, expected }
}

fn array(sketch: &mut Sketch, space: Space, element: Type, len: u32) -> ArrayId {
    sketch.kernel.arrays.push(Array { space, element, len });
    ArrayId(sketch.kernel.arrays.len() as u32 - 1)
}

/// Each thread moves a piece from the middle of its slot to the start, and stores it whole too.
pub fn narrow(width: Width) -> Case {
    let mut sketch = Sketch::new(&format!("{width:?}"));
    let next = sketch.with(Binary::Add, sketch.item, 1);
    let from = Address { buffer: INPUT, index: next, scale: 8, offset: -6, width };
    let piece = sketch.load(Type::I32, Place::Buffer(from));
    let padded = sketch.with(Binary::Or, piece, 0xffff_0000);
    let to = Address { buffer: OUTPUT, offset: -8, ..from };
    sketch.store(Place::Buffer(to), padded);
    let rest = Place::Buffer(Address { offset: -4, width: Width::Whole, ..to });
    sketch.push(Statement::Store(rest, piece, Access::Volatile));
    let input = Vec::from_iter((0..THREADS.into()).map(|thread: u64| !(thread << 16)));
    let mask = if width == Width::Byte { 0xff } else { 0xffff };
    case(sketch, input.clone(), input.iter().map(|slot| (slot >> 16 & mask) * 0x1_0000_0001))
}

/// Each thread's number goes through its own array, the block's, and the output, and is mirrored twice.
fn exchange(orders_buffers: bool) -> Case {
    let mut sketch = Sketch::new("exchange");
    let own = array(&mut sketch, Space::Thread, Type::I32, THREADS + 1);
    let shared = array(&mut sketch, Space::Block, Type::I32, THREADS);
    let thread = sketch.value(Type::I32, Expr::Thread);
    let mirrored = sketch.with(Binary::Xor, thread, u64::from(THREADS - 1));
    sketch.store(Place::Element { array: own, index: thread, offset: 1 }, thread);
    let past = sketch.with(Binary::Add, thread, 2);
    let kept = sketch.load(Type::I32, Place::Element { array: own, index: past, offset: -1 });
    sketch.store(Place::Element { array: shared, index: thread, offset: 0 }, kept);
    sketch.push(Statement::Barrier { orders_buffers: false });
    let got = sketch.load(Type::I32, Place::Element { array: shared, index: mirrored, offset: 0 });
    sketch.store(sketch.slot(OUTPUT, 0, 2), got);
    sketch.push(Statement::Barrier { orders_buffers });
    let index = sketch.widen(mirrored);
    let theirs = Address { buffer: OUTPUT, index, scale: 16, offset: 0, width: Width::Whole };
    let back = sketch.load(Type::I32, Place::Buffer(theirs));
    sketch.store(sketch.slot(OUTPUT, 1, 2), back);
    let last = u64::from(THREADS - 1);
    case(sketch, vec![0], (0..=last).flat_map(|thread| [last - thread, thread]))
}

/// The block leaves before a barrier if its input is zero. Otherwise each thread adds what it worked
/// out before the barrier to a word that the last thread wrote.
fn broadcast(input: u64) -> Case {
    let mut sketch = Sketch::new(&format!("broadcast_{input}"));
    let shared = array(&mut sketch, Space::Block, Type::I64, THREADS);
    let body = sketch.list(|sketch| {
        let [first, wide_first] = [Type::I32, Type::I64].map(|of| sketch.constant(of, 0));
        let start =
            Address { buffer: INPUT, index: wide_first, scale: 1, offset: 0, width: Width::Whole };
        let given = sketch.load(Type::I64, Place::Buffer(start));
        let is_zero = sketch.with(Binary::Equal, given, 0);
        sketch.push(Statement::If(is_zero, vec![Statement::Exit(Label(0))], Vec::new()));
        let own = sketch.binary(Binary::Add, given, sketch.item);
        let index = sketch.value(Type::I32, Expr::Thread);
        sketch.store(Place::Element { array: shared, index, offset: 0 }, own);
        sketch.push(Statement::Barrier { orders_buffers: false });
        let last = Place::Element { array: shared, index: first, offset: THREADS as i32 - 1 };
        let last = sketch.load(Type::I64, last);
        let sum = sketch.binary(Binary::Add, own, last);
        sketch.store(sketch.slot(OUTPUT, 0, 1), sum);
    });
    sketch.push(Statement::Scope(Label(0), body));
    let last = input + u64::from(THREADS - 1);
    case(sketch, vec![input], (input..=last).map(|own| if input == 0 { 0 } else { own + last }))
}

/// Each thread puts its own place through every atomic, and stores what it sees.
pub fn atomics(of: Type, is_in_block: bool) -> Case {
    let ones = u64::MAX >> (64 - 8 * of.size());
    let steps = [
        (Atomic::Add, ones - 9, ones - 4),
        (Atomic::Max, 3, ones - 4),
        (Atomic::MaxSigned, 3, 3),
        (Atomic::Min, ones, 3),
        (Atomic::MinSigned, ones, ones),
        (Atomic::And, 12, 12),
        (Atomic::Or, 5, 13),
        (Atomic::Xor, 6, 11),
        (Atomic::Exchange, 20, 20),
    ];
    let mut sketch = Sketch::new(&format!("atomics_{of:?}_{is_in_block}"));
    let slots = steps.len() + 3;
    let mut place = sketch.slot(OUTPUT, slots - 1, slots);
    if is_in_block {
        let index = sketch.value(Type::I32, Expr::Thread);
        let array = array(&mut sketch, Space::Block, of, THREADS);
        place = Place::Element { array, index, offset: 0 };
    }
    let [start, wrong, right, new] = [5, 19, 20, 21].map(|bits| sketch.constant(of, bits));
    sketch.push(Statement::Store(place, start, Access::Atomic));
    let changes = steps.map(|(how, bits, _)| Expr::Atomic(how, place, sketch.constant(of, bits)));
    let swaps = [wrong, right].map(|old| Expr::CompareExchange(place, old, new));
    sketch.push(Statement::Fence);
    let all = changes.into_iter().chain(swaps).chain([Expr::Load(place, Access::Atomic)]);
    for (slot, expr) in all.enumerate() {
        let seen = sketch.value(of, expr);
        sketch.store(sketch.slot(OUTPUT, slot, slots), seen);
    }
    let seen = [5].into_iter().chain(steps.map(|(.., after)| after)).chain([20, 21]);
    case(sketch, vec![0], seen.cycle().take(slots * THREADS as usize))
}

pub fn cases() -> Vec<Case> {
    let mut cases =
        vec![narrow(Width::Byte), narrow(Width::Half), exchange(true), broadcast(0), broadcast(5)];
    for of in [Type::I32, Type::I64] {
        cases.extend([atomics(of, false), atomics(of, true)]);
    }
    cases
}

/// A CPU's caches are always coherent, so running the kernel could not show it.
pub fn shared_buffers_are_coherent() -> Result<()> {
    for orders_buffers in [false, true] {
        let dialect = Dialect::Vulkan(FloatControls::default());
        let text = spirv::disassemble(&spirv::emit(&exchange(orders_buffers).kernel, dialect));
        ensure!(text.contains("Coherent") == orders_buffers, "{text}");
    }
    Ok(())
}
