struct Arguments { n: u32, a: f32 }

@group(0) @binding(0) var<uniform> arguments: Arguments;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(128)
fn saxpy(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arguments.n {
        y[id.x] = fma(arguments.a, x[id.x], y[id.x]);
    }
}
