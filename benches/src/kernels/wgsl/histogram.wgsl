struct Arguments { n: u32, share: u32 }

@group(0) @binding(0) var<uniform> arguments: Arguments;
@group(0) @binding(1) var<storage> words: array<u32>;
@group(0) @binding(2) var<storage, read_write> bins: array<atomic<u32>>;

var<workgroup> table: array<atomic<u32>, 256>;

@compute @workgroup_size(128)
fn histogram(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) block: vec3u) {
    let first = block.x * arguments.share;
    let end = min(first + arguments.share, arguments.n);
    for (var i = first + lane; i < end; i += 128u) {
        let word = words[i];
        for (var byte = 0u; byte < 4u; byte++) {
            atomicAdd(&table[(word >> (8u * byte)) & 255u], 1u);
        }
    }
    workgroupBarrier();
    for (var bin = lane; bin < 256u; bin += 128u) {
        atomicAdd(&bins[bin], atomicLoad(&table[bin]));
    }
}
