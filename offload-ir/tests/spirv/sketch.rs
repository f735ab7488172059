//! Kernels that are built by hand, with nothing optimised away, and how they are run.

use anyhow::{Result, ensure};
use offload_ir::spirv::{self, Dialect, FloatControls, FloatModes};
use offload_ir::*;
use offload_rt::raw::{ArgumentPack, Convention};
use offload_rt::{Device, Geometry, Image, ImageFormat};

pub const THREADS: u32 = 64;
/// The positions of the two buffers that every kernel takes.
pub const INPUT: u32 = 0;
pub const OUTPUT: u32 = 1;

/// A kernel whose body is the list that is being written.
pub struct Sketch {
    pub kernel: Kernel,
    /// The thread's number in the grid, as an `I64`.
    pub item: Value,
}

impl Sketch {
    pub fn new(name: &str) -> Self {
        let parameters = [false, true].map(|is_written| Parameter::Buffer { is_written, align: 8 });
        let (name, parameters) = (name.into(), parameters.into());
        let kernel = Kernel { name, threads: THREADS, parameters, ..Kernel::default() };
        let mut sketch = Self { kernel, item: Value(0) };
        let [block, thread] = [Expr::Block, Expr::Thread].map(|it| sketch.value(Type::I32, it));
        let first = sketch.with(Binary::Mul, block, THREADS.into());
        let item = sketch.value(Type::I32, Expr::Binary(Binary::Add, first, thread));
        sketch.item = sketch.widen(item);
        sketch
    }

    pub fn push(&mut self, statement: Statement) {
        self.kernel.body.push(statement);
    }

    pub fn value(&mut self, of: Type, expr: Expr) -> Value {
        let value = Value(self.kernel.values.len() as u32);
        self.kernel.values.push((of, expr));
        if !matches!(expr, Expr::Constant(_)) {
            self.push(Statement::Let(value));
        }
        value
    }

    pub fn constant(&mut self, of: Type, bits: u64) -> Value {
        self.value(of, Expr::Constant(bits))
    }

    pub fn binary(&mut self, operation: Binary, a: Value, b: Value) -> Value {
        let of = if operation.is_comparison() { Type::Bool } else { self.kernel.type_of(a) };
        self.value(of, Expr::Binary(operation, a, b))
    }

    /// An operation whose second operand is a constant.
    pub fn with(&mut self, operation: Binary, a: Value, bits: u64) -> Value {
        let b = self.constant(self.kernel.type_of(a), bits);
        self.binary(operation, a, b)
    }

    pub fn convert(&mut self, conversion: Conversion, to: Type, a: Value) -> Value {
        self.value(to, Expr::Convert(conversion, a))
    }

    pub fn widen(&mut self, a: Value) -> Value {
        self.convert(Conversion::ZeroExtend, Type::I64, a)
    }

    /// One of the `slots` 64-bit slots that each thread has in a buffer.
    pub fn slot(&self, buffer: u32, slot: usize, slots: usize) -> Place {
        let (scale, offset) = (8 * slots as u32, 8 * slot as i32);
        Place::Buffer(Address { buffer, index: self.item, scale, offset, width: Width::Whole })
    }

    pub fn load(&mut self, of: Type, place: Place) -> Value {
        self.value(of, Expr::Load(place, Access::Plain))
    }

    pub fn store(&mut self, place: Place, value: Value) {
        self.push(Statement::Store(place, value, Access::Plain));
    }

    /// The statements that `write` adds, as a list of their own.
    pub fn list(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let outer = std::mem::take(&mut self.kernel.body);
        write(self);
        std::mem::replace(&mut self.kernel.body, outer)
    }
}

/// What one slot of the output must hold.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    Bits(u64),
    /// A NaN of this type.
    Nan(Type),
    Anything,
}

/// A kernel with its input, and with a description and the value of each slot of its output.
#[derive(Clone)]
pub struct Case {
    pub kernel: Kernel,
    pub blocks: u32,
    pub input: Vec<u64>,
    pub expected: Vec<(String, Expected)>,
}

pub fn dialect(device: &Device) -> Dialect {
    let properties = device.properties();
    if !properties.image_formats.contains(&ImageFormat::VulkanSpirv) {
        return Dialect::OpenCl;
    }
    let [f32, f64] = [properties.f32_modes, properties.f64_modes].map(|offered| FloatModes {
        keeps_special_values: offered.keeps_special_values,
        keeps_subnormals: offered.keeps_subnormals,
        rounds_to_even: offered.rounds_to_even,
    });
    Dialect::Lavapipe(FloatControls { f32, f64 })
}

pub fn image(kernel: &Kernel, dialect: Dialect) -> Vec<u8> {
    spirv::emit(kernel, dialect).into_iter().flat_map(u32::to_le_bytes).collect()
}

impl Case {
    pub fn run(&self, device: &Device) -> Result<()> {
        let (queue, name) = (device.raw().queue()?, &self.kernel.name);
        let mut output = vec![0_u64; self.expected.len()];
        let mut arguments = ArgumentPack::default();
        let mut upload = |slots: &[u64]| -> Result<_> {
            let bytes = size_of_val(slots) as u64;
            let buffer = queue.allocate(bytes, 8)?;
            // SAFETY: the buffer has as many bytes as the slots, which outlive the queue's work.
            unsafe { queue.upload(buffer, slots.as_ptr().cast(), bytes) }?;
            arguments.push_word(buffer);
            Ok((buffer, bytes))
        };
        let (_, (written, bytes)) = (upload(&self.input)?, upload(&output)?);
        // SAFETY: the kernel takes these two buffers and stays within them. `output` outlives the wait.
        unsafe {
            let module = device.raw().load(Image::Binary(&image(&self.kernel, dialect(device))))?;
            let kernel = module.kernel(name, Convention::Grid)?;
            queue.launch(
                &kernel,
                &Geometry::linear(self.blocks, THREADS),
                arguments.arguments(),
            )?;
            queue.synchronize()?;
            queue.download(output.as_mut_ptr().cast(), written, bytes)?;
            queue.synchronize()?;
        }
        let wrong = self.expected.iter().zip(output).filter(|((_, wanted), got)| match wanted {
            Expected::Bits(bits) => bits != got,
            Expected::Nan(Type::F32) => !f32::from_bits(*got as u32).is_nan(),
            Expected::Nan(_) => !f64::from_bits(*got).is_nan(),
            Expected::Anything => false,
        });
        let wrong = Vec::from_iter(
            wrong.map(|((what, wanted), got)| format!("{what} is {got:x}, not {wanted:x?}")),
        );
        ensure!(
            wrong.is_empty(),
            "{name}: {} wrong: {:#?}",
            wrong.len(),
            &wrong[..wrong.len().min(20)]
        );
        Ok(())
    }
}
