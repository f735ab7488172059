#version 450
#extension GL_GOOGLE_include_directive : require
#include "twin.glsl"
layout(buffer_reference, buffer_reference_align = 4) coherent buffer Reduction { uint finished; uint unused[15]; float partials[]; };
struct Environment { uvec2 reduction, spilled, mailbox, sizes; };
layout(push_constant) uniform Arguments { Environment environment; Floats x; Floats y; Floats result; uvec2 count; };
shared float cells[128];
shared uint earlier_blocks;

float sum_in_block(float value) {
    uint thread = gl_LocalInvocationID.x;
    cells[thread] = value;
    for (uint reach = 64; reach > 0; reach /= 2) {
        barrier();
        if (thread < reach) cells[thread] = value += cells[thread + reach];
    }
    return value;
}

void main() {
    Reduction reduction = Reduction(environment.reduction);
    float sum = 0;
    FOR_ITEMS(i, count) sum += x.at[i] * y.at[i];
    sum = sum_in_block(sum);
    if (gl_LocalInvocationID.x == 0) {
        reduction.partials[gl_WorkGroupID.x] = sum;
        memoryBarrierBuffer();
        earlier_blocks = atomicAdd(reduction.finished, 1);
    }
    memoryBarrierBuffer();
    barrier();
    bool is_last = earlier_blocks + 1 == gl_NumWorkGroups.x;
    sum = 0;
    for (uint block = gl_LocalInvocationID.x; is_last && block < gl_NumWorkGroups.x; block += 128)
        sum += reduction.partials[block];
    sum = sum_in_block(sum);
    if (is_last && gl_LocalInvocationID.x == 0) result.at[0] = sum;
}
