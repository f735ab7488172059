//! A private driver with a context, and short ways to make its objects.

use offload_sim::{Face, Simulator, call};
use std::process::Command;

pub const SPIRV: &[u8] = include_bytes!("kernel.spv");
pub const IN_ORDER: u64 = 2;
pub const HOST_VISIBLE: u64 = 1;
pub const HOST_SCOPE: u64 = 4;
pub const NOT_READY: u32 = 1;
pub const FOREVER: u64 = u64::MAX;

/// Calls a function that must succeed.
macro_rules! ok {
    ($ze:ident.$name:ident $arguments:tt) => {
        assert_eq!(offload_sim::call!($ze.$name $arguments), 0, "{:?}", $ze.violations())
    };
}

/// Like `ok!`, and gives what the function stores through a last parameter, left out here.
macro_rules! get {
    ($ze:ident.$name:ident($($argument:expr),*)) => {{
        let mut made = 0_u64;
        ok!($ze.$name($($argument,)* &raw mut made));
        made
    }};
}

/// Calls a function that must fail, with a violation that holds these words.
macro_rules! refused {
    ($ze:ident.$name:ident $arguments:tt, $words:literal) => {
        refused!($ze, offload_sim::call!($ze.$name $arguments), $words)
    };
    ($ze:ident, $code:expr, $words:literal) => {{
        let before = $ze.violations().len();
        assert_ne!($code, 0);
        let new = $ze.violations().split_off(before);
        assert!(new.len() == 1 && new[0].contains($words), "{new:?}");
    }};
}

#[derive(Clone, Copy)]
pub struct Rig<'a> {
    pub ze: &'a Simulator,
    pub device: u64,
    pub context: u64,
}

pub fn simulator() -> Simulator {
    Simulator::private(Face::LevelZero).unwrap()
}

pub fn read(address: u64) -> u32 {
    // SAFETY: the tests pass live host allocations.
    unsafe { (address as *const u32).read_volatile() }
}

/// Structures are written as words, two 32-bit fields to each.
impl<'a> Rig<'a> {
    pub fn new(ze: &'a Simulator) -> Self {
        let mut one = 1_u32;
        ok!(ze.zeInit(0));
        let driver = get!(ze.zeDriverGet(&raw mut one));
        let device = get!(ze.zeDeviceGet(driver, &raw mut one));
        let context = get!(ze.zeContextCreate(driver, [0xd_u64, 0, 0].as_ptr()));
        Self { ze, device, context }
    }

    pub fn list(self, flags: u64) -> u64 {
        let (Self { ze, context, device, .. }, description) = (self, [0xe, 0, 1, flags, 0]);
        get!(ze.zeCommandListCreateImmediate(context, device, description.as_ptr()))
    }

    pub fn memory(self) -> u64 {
        let Self { ze, context, .. } = self;
        get!(ze.zeMemAllocHost(context, [0x16_u64, 0, 0].as_ptr(), 64, 0))
    }

    pub fn pool(self, flags: u64) -> u64 {
        let (Self { ze, context, .. }, description) = (self, [0x10, 0, flags | 2 << 32]);
        get!(ze.zeEventPoolCreate(context, description.as_ptr(), 0, 0))
    }

    pub fn event_in(self, pool: u64, scope: u64) -> u64 {
        let (ze, description) = (self.ze, [0x11, 0, scope << 32, 0]);
        get!(ze.zeEventCreate(pool, description.as_ptr()))
    }

    pub fn event(self) -> u64 {
        self.event_in(self.pool(HOST_VISIBLE), HOST_SCOPE)
    }

    pub fn fill(self, list: u64, to: u64, value: u32, signal: u64, waits: &[u64]) -> u32 {
        let (ze, count, waits) = (self.ze, waits.len(), waits.as_ptr());
        call!(ze.zeCommandListAppendMemoryFill(
            list,
            to,
            &raw const value,
            4,
            4,
            signal,
            count,
            waits
        ))
    }

    /// The result, the module and the log.
    pub fn build(self, format: u64, input: &[u8], options: &std::ffi::CStr) -> (u32, u64, u64) {
        let (Self { ze, context, device, .. }, mut module, mut log) = (self, 0, 0);
        let [input, bytes] = [input.as_ptr() as u64, input.len() as u64];
        let like = [0x1b, 0, format, bytes, input, options.as_ptr() as u64, 0];
        let code =
            call!(ze.zeModuleCreate(context, device, like.as_ptr(), &raw mut module, &raw mut log));
        (code, module, log)
    }

    /// The module and its kernel, which has a CPU build.
    pub fn kernel(self, options: &std::ffi::CStr) -> (u64, u64) {
        let (ze, built) = (self.ze, self.ze.path().with_extension("kernel"));
        let mut cc = Command::new("cc");
        cc.current_dir(env!("CARGO_MANIFEST_DIR")).args(["-shared", "-fPIC", "-o"]).arg(&built);
        assert!(cc.arg("tests/strictness/kernel.c").status().unwrap().success());
        ze.add_kernels(&std::fs::read(&built).unwrap());
        std::fs::remove_file(built).unwrap();
        let (module, like) =
            (self.build(0, SPIRV, options).1, [0x1d, 0, 0, c"store".as_ptr() as u64]);
        (module, get!(ze.zeKernelCreate(module, like.as_ptr())))
    }

    /// Sets all that a launch needs, for it to store 141.
    pub fn prepare(self, kernel: u64, out: u64) {
        let ze = self.ze;
        ok!(ze.zeKernelSetGroupSize(kernel, 1, 1, 1));
        ok!(ze.zeKernelSetArgumentValue(kernel, 0, 12, [1_u32, 10, 100].as_ptr()));
        ok!(ze.zeKernelSetArgumentValue(kernel, 1, 4, 0));
        ok!(ze.zeKernelSetArgumentValue(kernel, 2, 8, &raw const out));
    }

    pub fn launch(self, list: u64, kernel: u64, signal: u64) -> u32 {
        let (ze, grid) = (self.ze, [1_u32; 3]);
        call!(ze.zeCommandListAppendLaunchKernel(list, kernel, grid.as_ptr(), signal, 0, 0))
    }
}
