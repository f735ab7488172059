const SOFTENING = 0.015625;

@group(0) @binding(0) var<storage> bodies: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> accelerations: array<f32>;

var<workgroup> sums: array<vec3f, 64>;

fn block_sum(lane: u32, own: vec3f) -> vec3f {
    sums[lane] = own;
    workgroupBarrier();
    for (var apart = 32u; apart > 0u; apart /= 2u) {
        if lane < apart {
            sums[lane] = sums[lane] + sums[lane + apart];
        }
        workgroupBarrier();
    }
    return sums[0];
}

@compute @workgroup_size(64)
fn nbody(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) block: vec3u) {
    let own = bodies[block.x].xyz;
    var sum = vec3f();
    for (var i = lane; i < arrayLength(&bodies); i += 64u) {
        let other = bodies[i];
        let apart = other.xyz - own;
        let square = dot(apart, apart) + SOFTENING;
        sum += apart * (other.w / (square * sqrt(square)));
    }
    sum = block_sum(lane, sum);
    if lane < 3u {
        accelerations[3u * block.x + lane] = sum[lane];
    }
}
