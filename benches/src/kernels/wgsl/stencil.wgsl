const DIFFUSION = 0.125;

@group(0) @binding(0) var<uniform> size: vec2u;
@group(0) @binding(1) var<storage> old: array<f32>;
@group(0) @binding(2) var<storage, read_write> next: array<f32>;

@compute @workgroup_size(128)
fn stencil(@builtin(global_invocation_id) at: vec3u) {
    if at.x >= size.x {
        return;
    }
    let i = at.y * size.x + at.x;
    let own = old[i];
    if at.x == 0u || at.y == 0u || at.x == size.x - 1u || at.y == size.y - 1u {
        next[i] = own;
    } else {
        let around = old[i - 1u] + old[i + 1u] + old[i - size.x] + old[i + size.x];
        next[i] = fma(DIFFUSION, fma(own, -4.0, around), own);
    }
}
