@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> a: array<f32>;
@group(0) @binding(2) var<storage> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> c: array<f32>;

var<workgroup> a_tile: array<array<f32, 16>, 16>;
var<workgroup> b_tile: array<array<f32, 16>, 16>;

@compute @workgroup_size(16, 16)
fn matmul(@builtin(local_invocation_id) own: vec3u, @builtin(global_invocation_id) at: vec3u) {
    var sum = 0.0;
    for (var k = 0u; k < n; k += 16u) {
        var from_a = 0.0;
        if at.y < n && k + own.x < n {
            from_a = a[at.y * n + k + own.x];
        }
        var from_b = 0.0;
        if k + own.y < n && at.x < n {
            from_b = b[(k + own.y) * n + at.x];
        }
        a_tile[own.y][own.x] = from_a;
        b_tile[own.y][own.x] = from_b;
        workgroupBarrier();
        for (var i = 0u; i < 16u; i++) {
            sum = fma(a_tile[own.y][i], b_tile[i][own.x], sum);
        }
        workgroupBarrier();
    }
    if at.y < n && at.x < n {
        c[at.y * n + at.x] = sum;
    }
}
