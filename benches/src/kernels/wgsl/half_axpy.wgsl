enable f16;

struct Arguments { n: u32, a: f32 }

@group(0) @binding(0) var<uniform> arguments: Arguments;
@group(0) @binding(1) var<storage> x: array<f16>;
@group(0) @binding(2) var<storage, read_write> y: array<f16>;

@compute @workgroup_size(128)
fn half_axpy(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arguments.n {
        y[id.x] = f16(fma(arguments.a, f32(x[id.x]), f32(y[id.x])));
    }
}
