/* clang-22 -O2 -nogpulib --target=amdgcn-amd-amdhsa -mcpu=gfx942 -Wl,-s kernel.c -o kernel.hsaco */
__attribute__((amdgpu_kernel, visibility("protected"))) void store(unsigned *out, unsigned value) {
    *out = value;
}
