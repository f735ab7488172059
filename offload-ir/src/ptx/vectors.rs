//! Joins loads, or stores, of neighbouring bytes into accesses of vectors.
//!
//! It runs while no register is set twice between two branches, so only memory limits what can move.

use super::instruction::{Instruction, Kind, Location};

/// How many instructions apart the parts of a vector may be.
const WINDOW: usize = 64;

pub(super) fn join(code: &mut Vec<Instruction>) {
    let mut is_joined = vec![false; code.len()];
    for first in 0..code.len() {
        let (Kind::Load(bytes @ 4..) | Kind::Store(bytes @ 4..), Some(location)) =
            (code[first].kind, code[first].location)
        else {
            continue;
        };
        let lengths = [4, 2].into_iter().filter(|length| length * bytes <= location.align);
        let mut vectors =
            lengths.filter_map(|length| find_parts(code, &is_joined, first, bytes, length));
        let Some(parts) = vectors.next() else { continue };

        let mut vector = code[parts[0]].clone();
        for &part in &parts[1..] {
            vector.targets.extend(&code[part].targets);
            vector.sources.extend(&code[part].sources);
        }
        parts.iter().for_each(|&part| is_joined[part] = true);
        // A load must precede the uses of each part, and a store must follow their definitions.
        let last = parts.iter().copied().fold(first, usize::max);
        let at = if matches!(vector.kind, Kind::Load(_)) { first } else { last };
        (code[at], is_joined[at]) = (vector, false);
    }
    let mut is_joined = is_joined.into_iter();
    code.retain(|_| is_joined.next() == Some(false));
}

/// The positions, by address, of the accesses that fill the aligned vector around that of `first`.
fn find_parts(
    code: &[Instruction],
    is_joined: &[bool],
    first: usize,
    bytes: u32,
    length: u32,
) -> Option<Vec<usize>> {
    let (model, Location { base, offset, .. }) = (&code[first], code[first].location?);
    let start = offset & -((bytes * length) as i32);
    let mut parts = [None; 4];
    for (at, other) in code.iter().enumerate().skip(first).take(WINDOW) {
        let is_alike = other.kind == model.kind
            && other.opcode == model.opcode
            && other.targets.len() + other.sources.len() == 1
            && !is_joined[at];
        match (other.location.filter(|it| is_alike && it.base == base), other.kind) {
            (Some(Location { offset, .. }), _) => {
                let distance = offset.wrapping_sub(start) as u32;
                if distance < bytes * length && distance.is_multiple_of(bytes) {
                    match &mut parts[(distance / bytes) as usize] {
                        Some(_) => break,
                        part => *part = Some(at),
                    }
                }
            }
            _ if at == first => return None,
            (_, Kind::Compute | Kind::Move) => {}
            (_, Kind::Load(_)) if matches!(model.kind, Kind::Load(_)) => {}
            _ => break,
        }
    }
    parts[..length as usize].iter().copied().collect()
}
