//! Modules, kernels and launches.

use crate::rig::*;
use offload_sim::call;

#[test]
fn a_launch_takes_a_copy_of_arguments_that_match_the_image() {
    let ze = simulator();
    let rig = Rig::new(&ze);
    let ((module, kernel), list, out) = (rig.kernel(c""), rig.list(IN_ORDER), rig.memory());
    refused!(ze, rig.launch(list, kernel, 0), "group size is not set");
    ok!(ze.zeKernelSetGroupSize(kernel, 1, 1, 1));
    refused!(ze, rig.launch(list, kernel, 0), "argument 0 is not set");
    refused!(ze.zeKernelSetArgumentValue(kernel, 0, 8, out), "takes 12 bytes");
    refused!(ze.zeKernelSetArgumentValue(kernel, 1, 8, out), "null value");
    let hold = ze.hold_streams();
    rig.prepare(kernel, out);
    assert_eq!(rig.launch(list, kernel, 0), 0);
    rig.prepare(kernel, out + 4);
    refused!(ze.zeKernelDestroy(kernel), "unfinished");
    refused!(ze.zeModuleDestroy(module), "still has kernels");
    drop(hold);
    ok!(ze.zeCommandListHostSynchronize(list, FOREVER));
    assert_eq!(read(out), 141);
}

#[test]
fn memory_past_the_limit_needs_the_descriptor_and_the_build_option() {
    let (ze, mut large) = (simulator(), 0_u64);
    let rig @ Rig { context, device, .. } = Rig::new(&ze);
    let mut allocate = |next: u64| {
        let like = [0x15, next, 0];
        call!(ze.zeMemAllocDevice(context, like.as_ptr(), 4_u64 << 30, 0, device, &raw mut large))
    };
    let relaxed = [0x2_0001_u64, 0, 1];
    assert_eq!([allocate(0), allocate(relaxed.as_ptr() as u64)], [0x7800_0009, 0]);
    let launch = |options| {
        let kernel = rig.kernel(options).1;
        rig.prepare(kernel, large + 64);
        rig.launch(rig.list(0), kernel, 0)
    };
    refused!(ze, launch(c""), "not built for that");
    assert_eq!(launch(c"-g -ze-opt-greater-than-4GB-buffer-required"), 0);
}

#[test]
fn a_stored_pointer_needs_indirect_access() {
    for (flags, violations) in [(2, 1), (1, 0)] {
        let ze = simulator();
        let rig = Rig::new(&ze);
        let (kernel, list, table) = (rig.kernel(c"").1, rig.list(IN_ORDER), rig.memory());
        let target = rig.memory();
        ok!(ze.zeCommandListAppendMemoryFill(list, table, &raw const target, 8, 8, 0, 0, 0));
        ok!(ze.zeKernelSetIndirectAccess(kernel, flags));
        rig.prepare(kernel, table);
        assert_eq!(rig.launch(list, kernel, 0), 0);
        ok!(ze.zeCommandListHostSynchronize(list, FOREVER));
        assert_eq!(ze.violations().len(), violations);
    }
}

#[test]
fn a_module_cut_anywhere_fails_to_build_and_says_so() {
    let ze = simulator();
    let rig = Rig::new(&ze);
    for length in 1..SPIRV.len() {
        let (code, _, log) = rig.build(0, &SPIRV[..length], c"");
        let (mut text, mut size) = ([0_u8; 200], 200_usize);
        ok!(ze.zeModuleBuildLogGetString(log, &raw mut size, text.as_mut_ptr()));
        assert!(code == 0x7000_0004 && text.starts_with(b"error: invalid SPIR-V"), "{length}");
    }
    assert!(ze.violations().is_empty());
}

#[test]
fn a_native_binary_loads_again_unless_it_is_damaged() {
    let (ze, mut native, mut size) = (simulator(), [0_u8; 4096], 4096_usize);
    let rig = Rig::new(&ze);
    ok!(ze.zeModuleGetNativeBinary(rig.build(0, SPIRV, c"").1, &raw mut size, native.as_mut_ptr()));
    let module = rig.build(1, &native[..size], c"").1;
    assert_eq!(read(get!(ze.zeModuleGetGlobalPointer(module, c"counter".as_ptr(), 0))), 41);
    native[size / 2] ^= 1;
    assert_eq!(rig.build(1, &native[..size], c"").0, 0x7800_000f);
}
