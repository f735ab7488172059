//! A kernel around some statements, and memory for it.

use offload_sim_ptx::{Allocation, Device, Fault, FaultKind, Launch, Module, Residence};

pub const WORDS: usize = 256;
/// Where the kernel sees the memory.
pub const START: u64 = 0x1000_0000;

#[repr(align(32))]
pub struct Memory {
    pub words: [u32; WORDS],
    pub printed: String,
}

// SAFETY: the words stay in place while a launch borrows them, and are aligned like `START`.
unsafe impl Device for Memory {
    fn find(&mut self, address: u64) -> Result<Allocation, String> {
        let (bytes, host) = (4 * WORDS as u64, self.words.as_mut_ptr() as u64);
        let found = Allocation { start: START, bytes, host, residence: Residence::Device };
        (START..START + bytes)
            .contains(&address)
            .then_some(found)
            .ok_or("outside any allocation".into())
    }

    fn print(&mut self, text: &str) {
        self.printed += text;
    }
}

/// In the body, `t` and `b` are the thread and the block, `out` is the memory, and `own` is the
/// word of it with this thread's number in the grid.
pub fn text(declarations: &str, body: &str) -> String {
    format!(
        ".version 8.3 .target sm_90 .address_size 64
        {declarations}
        .entry k(.param .u64 memory) {{
            .reg .pred p, q; .reg .b16 h<4>; .reg .b32 t, b, r<8>; .reg .b64 out, own, d<4>;
            ld.param.u64 out, [memory]; mov.u32 t, %tid.x; mov.u32 b, %ctaid.x;
            mov.u32 r0, %ntid.x; mad.lo.u32 r0, b, r0, t; mad.wide.u32 own, r0, 4, out;
            {body}
        }}"
    )
}

pub fn run_seeded(
    text: &str,
    [blocks, threads]: [u32; 2],
    seed: u64,
) -> Result<Box<Memory>, Fault> {
    let mut memory = Box::new(Memory { words: [0; WORDS], printed: String::new() });
    let (grid, block, arguments) = ([blocks, 1, 1], [threads, 1, 1], &[&START.to_le_bytes()[..]]);
    let launch =
        Launch { kernel: "k", grid, block, dynamic_memory: 64, arguments, seed, is_lenient: false };
    Module::load(text).unwrap().run(&launch, &mut *memory).map(|_| memory)
}

/// The memory afterwards, which must be the same in each of several orders.
#[track_caller]
pub fn run(declarations: &str, body: &str, shape: [u32; 2]) -> [u32; WORDS] {
    let text = text(declarations, body);
    let results = [0, 1, 2, 3].map(|seed| run_seeded(&text, shape, seed).unwrap().words);
    assert!(results.iter().all(|words| *words == results[0]), "the order matters");
    results[0]
}

/// Expects this fault in each of several orders, with these words in its message.
#[track_caller]
pub fn expect_fault(
    declarations: &str,
    body: &str,
    shape: [u32; 2],
    kind: FaultKind,
    parts: &[&str],
) {
    for seed in 0..8 {
        let fault = run_seeded(&text(declarations, body), shape, seed).err().expect("it passed");
        assert_eq!(fault.kind, kind, "seed {seed}: {fault}");
        assert!(parts.iter().all(|part| fault.message.contains(part)), "seed {seed}: {fault}");
    }
}
