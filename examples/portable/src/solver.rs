//! The solve. Each iteration's product and sums are temporaries from the pool.

use crate::Poisson;
use offload_rt::{
    Buffer, Device, Kernel, Len, Queue, Reads, Result, Scalar, Signature, Writes, include_program,
};

type Vector = Buffer<f32>;
type Multiply = Kernel<(Reads<f32>, Reads<u32>, Reads<f32>, Writes<f32>)>;
type Dot = Kernel<(Reads<f32>, Reads<f32>, Writes<f32>)>;
type Triad = Kernel<(Reads<f32>, Reads<f32>, Writes<f32>, Scalar<f32>)>;
type Update = Kernel<(Reads<f32>, Writes<f32>, Scalar<f32>, Scalar<f32>)>;

pub struct Solver {
    pub queue: Queue,
    multiply: Multiply,
    dot: Dot,
    triad: Triad,
    update: Update,
    values: Vector,
    columns: Buffer<u32>,
    right_side: Vector,
}

pub struct Solution {
    pub x: Vector,
    pub iterations: usize,
}

impl Solver {
    pub fn new(device: &Device, problem: &Poisson) -> Result<Self> {
        let (input, output, by_row) =
            (Reads::new(Len::ITEMS), Writes::new(Len::ITEMS), Len::ITEMS.times(7));
        let multiply = Signature::new((Reads::new(by_row), Reads::new(by_row), input, output));
        let dot = Signature::new((input, input, Writes::new(Len::fixed(1)))).reduction(4);
        let triad = Signature::new((input, input, output, Scalar::new()));
        let update = Signature::new((input, output, Scalar::new(), Scalar::new()));
        let queue = device.queue()?;
        // SAFETY: the kernels keep to these signatures.
        unsafe {
            let module = device.load_program(&include_program!("solver"))?;
            Ok(Self {
                multiply: module.kernel("multiply", multiply)?,
                dot: module.kernel("dot", dot)?,
                triad: module.kernel("triad", triad)?,
                update: module.kernel("update", update)?,
                values: queue.upload(&problem.values)?,
                columns: queue.upload(&problem.columns)?,
                right_side: queue.upload(&problem.right_side)?,
                queue,
            })
        }
    }

    /// Iterates until the residual has shrunk by `tolerance`, and calls `after_each` in between.
    pub fn solve(
        &self,
        tolerance: f32,
        limit: usize,
        mut after_each: impl FnMut(),
    ) -> Result<Solution> {
        let (b, mut x) = (&self.right_side, self.queue.zeros(self.right_side.len())?);
        let (mut residual, mut direction) = (self.triad(b, 0.0, b)?, self.triad(b, 0.0, b)?);
        let mut square = self.dot(b, b)?;
        let (goal, mut iterations) = (square * tolerance * tolerance, 0);
        while square > goal && iterations < limit {
            let product = self.multiply(&direction)?;
            let step = square / self.dot(&direction, &product)?;
            self.update(&mut x, 1.0, step, &direction)?;
            self.update(&mut residual, 1.0, -step, &product)?;
            drop(product);
            let earlier = std::mem::replace(&mut square, self.dot(&residual, &residual)?);
            self.update(&mut direction, square / earlier, 1.0, &residual)?;
            iterations += 1;
            after_each();
        }
        Ok(Solution { x, iterations })
    }

    /// `x + a y`.
    pub fn triad(&self, x: &Vector, a: f32, y: &Vector) -> Result<Vector> {
        self.written(x.len(), |z| self.queue.launch(&self.triad, x.len(), (x, y, z, a)))
    }

    pub fn dot(&self, x: &Vector, y: &Vector) -> Result<f32> {
        let sum = self.written(1, |sum| self.queue.launch(&self.dot, x.len(), (x, y, sum)))?;
        let mut value = [0.0];
        self.queue.read(&mut value, &sum).map(|()| value[0])
    }

    /// `y = b y + a x`.
    fn update(&self, y: &mut Vector, b: f32, a: f32, x: &Vector) -> Result<()> {
        self.queue.launch(&self.update, x.len(), (x, y, a, b))
    }

    fn multiply(&self, x: &Vector) -> Result<Vector> {
        let Self { queue, multiply, values, columns, .. } = self;
        self.written(x.len(), |y| queue.launch(multiply, x.len(), (values, columns, x, y)))
    }

    fn written(&self, len: usize, write: impl FnOnce(&mut Vector) -> Result<()>) -> Result<Vector> {
        // SAFETY: each caller's kernel writes every element, and reads none.
        let mut vector = unsafe { self.queue.uninitialized(len) }?;
        write(&mut vector).map(|()| vector)
    }
}
