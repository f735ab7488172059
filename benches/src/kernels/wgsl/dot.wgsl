struct Arguments { n: u32, share: u32, blocks: u32 }
struct Parts { ended: atomic<u32>, at: array<atomic<u32>> }

@group(0) @binding(0) var<uniform> arguments: Arguments;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage> y: array<f32>;
@group(0) @binding(3) var<storage, read_write> total: f32;
@group(0) @binding(4) var<storage, read_write> parts: Parts;

var<workgroup> ended_before: u32;
var<workgroup> sums: array<f32, 128>;

fn block_sum(lane: u32, own: f32) -> f32 {
    sums[lane] = own;
    workgroupBarrier();
    for (var apart = 64u; apart > 0u; apart /= 2u) {
        if lane < apart {
            sums[lane] = sums[lane] + sums[lane + apart];
        }
        workgroupBarrier();
    }
    return sums[0];
}

@compute @workgroup_size(128)
fn dot_product(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) block: vec3u) {
    let first = block.x * arguments.share;
    let end = min(first + arguments.share, arguments.n);
    var sum = 0.0;
    for (var i = first + lane; i < end; i += 128u) {
        sum += x[i] * y[i];
    }
    sum = block_sum(lane, sum);
    if lane == 0u {
        atomicStore(&parts.at[block.x], bitcast<u32>(sum));
    }
    storageBarrier();
    if lane == 0u {
        ended_before = atomicAdd(&parts.ended, 1u);
    }
    if workgroupUniformLoad(&ended_before) + 1u == arguments.blocks {
        sum = 0.0;
        for (var i = lane; i < arguments.blocks; i += 128u) {
            sum += bitcast<f32>(atomicLoad(&parts.at[i]));
        }
        sum = block_sum(lane, sum);
        if lane == 0u {
            total = sum;
        }
    }
}
