@group(0) @binding(0) var<uniform> width: u32;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

var<workgroup> tops: array<f32, 128>;

fn block_max(lane: u32, own: f32) -> f32 {
    tops[lane] = own;
    workgroupBarrier();
    for (var apart = 64u; apart > 0u; apart /= 2u) {
        if lane < apart {
            tops[lane] = max(tops[lane], tops[lane + apart]);
        }
        workgroupBarrier();
    }
    return tops[0];
}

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
fn softmax(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) block: vec3u) {
    let first = block.x * width + lane;
    let end = (block.x + 1u) * width;
    var top = -3.4028234e38;
    for (var i = first; i < end; i += 128u) {
        top = max(top, x[i]);
    }
    top = block_max(lane, top);
    var sum = 0.0;
    for (var i = first; i < end; i += 128u) {
        sum += exp(x[i] - top);
    }
    let scale = 1.0 / block_sum(lane, sum);
    for (var i = first; i < end; i += 128u) {
        y[i] = exp(x[i] - top) * scale;
    }
}
