//! Removes the branches that nested control flow leaves and that a thread need not take.

use super::instruction::{Instruction, Kind, Program};

pub(super) fn simplify(program: &mut Program) {
    loop {
        let before = program.code.len();
        thread_jumps(program);
        remove_unreachable(program);
        shorten_skips(&mut program.code);
        if program.code.len() == before {
            return;
        }
    }
}

/// A branch to a jump goes where that one does.
fn thread_jumps(Program { code, labels, .. }: &mut Program) {
    // By label: the jump that follows it, if one does.
    let (mut jumps, mut next) = (vec![None; *labels], None);
    for instruction in code.iter().rev() {
        match instruction.kind {
            Kind::Label(label) => jumps[label] = next,
            kind => next = (!instruction.falls_through()).then_some(kind),
        }
    }
    for instruction in code {
        // An empty loop is a cycle of jumps, so the steps are bounded.
        for _ in 0..*labels {
            let Kind::Branch(label) = instruction.kind else { break };
            let Some(jump) = jumps[label] else { break };
            instruction.kind = jump;
        }
        if instruction.kind == Kind::Return {
            instruction.opcode = ["", "", "", "ret"];
        }
    }
}

/// Removes the labels that nothing names, and then what follows a jump and has no label.
fn remove_unreachable(Program { code, labels, .. }: &mut Program) {
    let mut is_named = vec![false; *labels];
    for instruction in code.iter() {
        if let Kind::Branch(label) = instruction.kind {
            is_named[label] = true;
        }
    }
    let mut is_reached = true;
    code.retain(|instruction| {
        let is_kept = match instruction.kind {
            Kind::Label(label) => is_named[label],
            _ => is_reached,
        };
        if is_kept {
            is_reached = instruction.falls_through();
        }
        is_kept
    });
}

/// A branch over nothing goes, and a branch over one instruction becomes that one's guard.
fn shorten_skips(code: &mut Vec<Instruction>) {
    let mut is_removed = vec![false; code.len()];
    for at in 0..code.len() {
        let Instruction { kind, guard, .. } = code[at];
        let lands_at = |from: usize| {
            let mut rest = code.iter().skip(from);
            match kind {
                Kind::Branch(label) => {
                    rest.take_while(|it| it.is_label()).any(|it| it.kind == Kind::Label(label))
                }
                Kind::Return => {
                    let next = rest.find(|it| !it.is_label());
                    next.is_some_and(|it| it.kind == Kind::Return && it.guard.is_none())
                }
                _ => false,
            }
        };
        if lands_at(at + 1) {
            is_removed[at] = true;
        } else if let Some(guard) = guard
            && lands_at(at + 2)
            && code[at + 1].guard.is_none()
            && !code[at + 1].is_label()
        {
            (is_removed[at], code[at + 1].guard) = (true, Some(!guard));
        }
    }
    let mut is_removed = is_removed.into_iter();
    code.retain(|_| is_removed.next() == Some(false));
}
