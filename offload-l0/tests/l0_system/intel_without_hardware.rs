//! Shows that Intel's own driver accepts what the Level Zero back end asks of it.
//!
//! In the driver's mode without hardware nothing executes, so no result is looked at.

use offload_rt::l0::NativeDevice;
use offload_rt::raw::{ArgumentPack, Convention};
use offload_rt::{Context, ErrorKind, Geometry, Image, MemoryKind, Result};
use offload_stream::Library;
use std::ffi::c_void;
use std::ptr::null_mut;

const SPIRV: &[u8] = include_bytes!("../../../testing/conformance/kernels/gpu.l0.spv");

/// The driver's own build of [`SPIRV`].
///
/// # Safety
/// The device is open.
unsafe fn native_binary(device: NativeDevice<'_>) -> Vec<u8> {
    type Pointer = *mut c_void;
    type Create = extern "C" fn(Pointer, Pointer, &[usize; 7], &mut Pointer, Pointer) -> u32;
    type Read = extern "C" fn(Pointer, &mut usize, *mut u8) -> u32;
    const MODULE_DESCRIPTION: usize = 0x1b;
    let wish = [MODULE_DESCRIPTION, 0, 0, SPIRV.len(), SPIRV.as_ptr().expose_provenance(), 0, 0];
    let (mut module, mut size) = (null_mut(), 0);
    // SAFETY: the function types are those of `ze_api.h`, and the caller keeps the device open.
    unsafe {
        use std::mem::transmute;
        let loader = Library::open(&["libze_loader.so.1"], "").unwrap();
        let find = |name| loader.symbol(name).unwrap().as_ptr();
        let create = transmute::<Pointer, Create>(find("zeModuleCreate"));
        let read = transmute::<Pointer, Read>(find("zeModuleGetNativeBinary"));
        let destroy = transmute::<Pointer, extern "C" fn(Pointer) -> u32>(find("zeModuleDestroy"));
        assert_eq!(create(device.context(), device.device(), &wish, &mut module, null_mut()), 0);
        assert_eq!(read(module, &mut size, null_mut()), 0);
        let mut binary = vec![0; size];
        assert_eq!((read(module, &mut size, binary.as_mut_ptr()), destroy(module)), (0, 0));
        binary
    }
}

pub fn use_the_driver() -> Result<()> {
    let context = Context::new();
    let device = context.device("l0")?.raw().clone();
    println!("{device} is {}", device.properties().name);
    assert!(device.properties().name.contains("Intel"));
    let queue = device.queue()?;
    let [x, y, z] = MemoryKind::ALL.map(|kind| device.allocate(kind, 1 << 20, 1));
    let (x, y, z) = (x?, y?, z?);

    let mut packs: [ArgumentPack; 4] = Default::default();
    packs[0].push(&2f32.to_ne_bytes(), 4).push_word(x).push_word(y).push_word(64u64);
    packs[1].push_word(z).push_word(64u64);
    packs[2].push_word(64u64).push(&[0; 4], 4).push_word(0u64).push(&[0; 320], 4).push_word(x);
    let geometry = Geometry::linear(1, 64).with_block_memory(256);
    // SAFETY: the images are the suite's, and the arguments suit their kernels.
    unsafe {
        queue.fill(x, &[1, 2, 3, 4], 4096)?;
        queue.fill(x, &[1, 2, 3], 30_000)?;
        queue.copy(y, x, 4096)?;
        for image in [SPIRV, &native_binary(NativeDevice::of(device.hal())?)] {
            let module = device.load(Image::Binary(image))?;
            for (name, pack) in ["saxpy", "reverse_blocks", "wide", "bump"].into_iter().zip(&packs)
            {
                queue.launch(
                    &module.kernel(name, Convention::Grid)?,
                    &geometry,
                    pack.arguments(),
                )?;
            }
            assert_eq!(
                module.kernel("absent", Convention::Grid).unwrap_err().kind(),
                ErrorKind::NotFound
            );
            assert_eq!(module.global("absent").unwrap_err().kind(), ErrorKind::NotFound);
            if image == SPIRV {
                assert_eq!(module.global("counter")?.size, 4);
            }
        }
        let not_native = device.load(Image::Binary(b"\x7fELF, and no more")).unwrap_err();
        assert_eq!(not_native.kind(), ErrorKind::InvalidImage, "{not_native}");
    }
    let other = device.queue()?;
    other.wait_for(&queue.event()?)?;
    other.callback(|| {})?;
    other.timestamp()?;
    device.synchronize()?;
    context.shutdown()
}
