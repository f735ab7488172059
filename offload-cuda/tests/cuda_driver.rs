//! What only CUDA has.

use offload_rt::raw::{ArgumentPack, Convention};
use offload_rt::{Geometry, Image, ImageFormat, Options, Program, Result, Variant};
use offload_sim::Face;
use offload_testkit::bench::Bench;

#[test]
fn arguments_that_are_aligned_past_sixteen_bytes_arrive_intact() -> Result<()> {
    let bench = Bench::new(Face::Cuda);
    let device = bench.device()?;
    let (queue, mut out) = (device.queue()?, device.shared::<u8>(1)?);
    let address = out.address().0.to_ne_bytes();
    for (align, is_last) in [(32, true), (64, false), (128, true)] {
        let block = Vec::from_iter(0..align as u8);
        let mut parameters = [
            (".param .u64 out".to_owned(), &address[..], 8),
            (format!(".param .align {align} .b8 block[{align}]"), &block, align),
        ];
        parameters.rotate_left((!is_last).into());
        let ptx = format!(
            ".version 7.0 .target sm_70 .address_size 64 .entry copy({}, {}) {{ .reg .b64 at, byte;
                ld.param.u64 at, [out]; ld.param.u8 byte, [block+{}]; st.u8 [at], byte; }}",
            parameters[0].0,
            parameters[1].0,
            align - 1,
        );
        let mut pack = ArgumentPack::new();
        parameters.iter().for_each(|(_, bytes, align)| _ = pack.push(bytes, *align));
        // SAFETY: the kernel writes the one byte of the buffer, which is named.
        unsafe {
            let kernel = device
                .load(Image::Binary(ptx.as_bytes()))?
                .raw()
                .kernel("copy", Convention::Grid)?;
            queue.launch_raw(
                &kernel,
                &Geometry::linear(1, 1),
                pack.arguments(),
                &[(&mut out).into()],
            )?;
        }
        assert_eq!(out.read()?, [align as u8 - 1]);
    }
    Ok(())
}

#[test]
fn ptx_is_chosen_over_machine_code_of_an_earlier_generation() -> Result<()> {
    const PTX: &[u8] = include_bytes!("../../testing/conformance/kernels/gpu.ptx");
    // The header of an ELF file with no sections, for NVIDIA's machine.
    let cubin = |capability| {
        let mut header = [0; 64];
        header[..9].copy_from_slice(b"\x7fELF\x02\x01\x01\x33\x07");
        (header[18], header[20], header[48], header[52]) = (190, 1, capability, 64);
        header.to_vec()
    };
    // A header, and one entry of kind 2 with a header of its own.
    let fatbin = |capability| {
        let mut headers = [0; 80];
        headers[..9].copy_from_slice(&[0x50, 0xED, 0x55, 0xBA, 1, 0, 16, 0, 128]);
        (headers[16], headers[20], headers[24], headers[44]) = (2, 64, 64, capability);
        [&headers[..], &cubin(capability)].concat()
    };
    let bench = Bench::new(Face::Cuda);
    let device = bench.device()?;
    for (architecture, machine_code, is_chosen) in [
        ("sm_80", cubin(80), false),
        ("sm_80", fatbin(80), false),
        ("sm_90", cubin(90), true),
        ("sm_90", fatbin(90), true),
    ] {
        let names = [architecture];
        let variants = [
            Variant::new(ImageFormat::Cuda, &names, Image::Binary(&machine_code)),
            Variant::new(ImageFormat::Cuda, &["sm_70"], Image::Binary(PTX)),
        ];
        let expected = if is_chosen { &machine_code } else { PTX };
        let chosen = Program::new(&variants).images_for(device.raw())?;
        assert!(
            matches!(chosen[..], [Image::Binary(image)] if image == expected),
            "{architecture}"
        );
    }
    Ok(())
}

#[test]
fn instances_of_one_gpu_are_told_apart() -> Result<()> {
    let bench = Bench::new(Face::Cuda);
    bench.driver.partition();
    let context = bench.context(Options::new());
    assert_ne!(
        bench.open(&context, 0)?.properties().uuid,
        bench.open(&context, 1)?.properties().uuid
    );
    Ok(())
}
