//! OpenCL has no call that finds a module's variables. So the module gains a kernel that does.

use super::contents::Contents;
use spirv::{ExecutionModel, Op, StorageClass};

/// It has a parameter for each of the module's variables, through which it stores the address.
pub(crate) const LOCATOR: &str = "offload_sim_locate";

const HEADER_WORDS: usize = 5;

fn instruction(opcode: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | opcode as u32], operands].concat()
}

impl Contents {
    /// The module, with [`LOCATOR`] added if it has variables.
    pub(crate) fn with_locator(&self) -> Vec<u32> {
        let (words, variables) = (&self.words, &self.variables);
        let starts = std::iter::successors(Some(HEADER_WORDS), |&at| {
            Some(at + (words.get(at)? >> 16) as usize)
        });
        let first = |opcode: Op| {
            starts.clone().find(|&at| words.get(at).is_some_and(|it| it & 0xffff == opcode as u32))
        };
        let (Some(model), Some(functions), Some(void), false) =
            (first(Op::MemoryModel), first(Op::Function), self.void, variables.is_empty())
        else {
            return words.clone();
        };
        let (version, bound, count) = (words[1], words[3], variables.len() as u32);
        let [kernel, signature, label] = [0, 1, 2].map(|offset| bound + offset);
        let (types, parameters) = (bound + 3.., bound + 3 + count..);

        let mut name = LOCATOR.as_bytes().to_vec();
        name.resize((name.len() + 1).next_multiple_of(4), 0);
        let mut entry = vec![ExecutionModel::Kernel as u32, kernel];
        entry.extend(name.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        // From version 1.4 on, an entry point lists every variable that it uses.
        entry.extend(variables.iter().map(|variable| variable.id).filter(|_| version >= 0x1_0400));

        let (mut declarations, mut head, mut stores) = (Vec::new(), Vec::new(), Vec::new());
        for ((variable, of), parameter) in variables.iter().zip(types.clone()).zip(parameters) {
            declarations.extend(instruction(
                Op::TypePointer,
                &[of, StorageClass::CrossWorkgroup as u32, variable.of_type],
            ));
            head.extend(instruction(Op::FunctionParameter, &[of, parameter]));
            stores.extend(instruction(Op::Store, &[parameter, variable.id]));
        }
        let function_type =
            Vec::from_iter([signature, void].into_iter().chain(types.take(variables.len())));
        let entries = model + 3;
        let mut all = [
            &words[..entries],
            &instruction(Op::EntryPoint, &entry),
            &words[entries..functions],
            &declarations,
            &instruction(Op::TypeFunction, &function_type),
            &words[functions..],
            &instruction(Op::Function, &[void, kernel, 0, signature]),
            &head,
            &instruction(Op::Label, &[label]),
            &stores,
            &instruction(Op::Return, &[]),
            &instruction(Op::FunctionEnd, &[]),
        ]
        .concat();
        all[3] = bound + 3 + 2 * count;
        all
    }
}
