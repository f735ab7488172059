//! The work that is timed or counted.

use anyhow::{Result, ensure};
use offload_rt::{
    Buffer, Device, Graph, GraphBuffer, GraphScalar, Kernel, Pitch, Queue, Reads, Scalar, Writes,
};

pub const LAUNCHES: usize = 100;
/// Items of a small launch.
const SMALL: usize = 64;

pub type Saxpy = Kernel<(Scalar<f32>, Reads<f32>, Writes<f32>)>;

/// `LAUNCHES` times `y += a * x`, one by one or as a graph that is lent the same two buffers.
pub struct Launches {
    queue: Queue,
    saxpy: Saxpy,
    x: Buffer<f32>,
    y: Buffer<f32>,
    graph: Graph,
    parameters: (GraphScalar<f32>, GraphBuffer<f32>, GraphBuffer<f32>),
}

impl Launches {
    pub fn new(device: &Device, saxpy: Saxpy) -> Result<Self> {
        let (queue, mut builder) = (device.queue()?, device.graph());
        let parameters =
            (builder.scalar(1.0), builder.parameter(SMALL)?, builder.parameter(SMALL)?);
        (0..LAUNCHES).try_for_each(|_| builder.launch(&saxpy, SMALL, parameters))?;
        let (x, y) = (queue.upload(&[1.0; SMALL])?, queue.zeros(SMALL)?);
        Ok(Self { queue, saxpy, x, y, graph: builder.finish()?, parameters })
    }

    pub fn check(&mut self) -> Result<()> {
        self.replay();
        self.one_by_one();
        let sums = self.queue.download(&self.y)?.wait()?;
        ensure!(sums == [2.0 * LAUNCHES as f32; SMALL], "the launches gave a wrong result");
        Ok(())
    }

    pub fn one_by_one(&mut self) {
        for _ in 0..LAUNCHES {
            self.queue.launch(&self.saxpy, SMALL, (1.0, &self.x, &mut self.y)).unwrap();
        }
    }

    pub fn replay(&mut self) {
        let (_, x, y) = self.parameters;
        self.queue.replay(&mut self.graph, &[x.lend(&self.x), y.lend_mut(&mut self.y)]).unwrap();
    }

    /// Changes the scalar of every launch in the graph.
    pub fn set(&mut self, a: f32) {
        self.graph.set(self.parameters.0, a).unwrap();
    }

    pub fn wait(&self) {
        self.queue.synchronize().unwrap();
    }
}

/// A box of floats, which is copied into a packed buffer.
pub struct Shape {
    pub name: &'static str,
    pub extent: [usize; 3],
    /// Floats from one row of the array to the next, and from one plane to the next.
    pub pitch: [usize; 2],
}

const CUBE: [usize; 2] = [256, 256 * 256];

pub const SHAPES: [Shape; 4] = [
    Shape { name: "the x face of a 256³ array", extent: [1, 256, 256], pitch: CUBE },
    Shape { name: "the y face of a 256³ array", extent: [256, 1, 256], pitch: CUBE },
    Shape { name: "the z face of a 256³ array", extent: [256, 256, 1], pitch: CUBE },
    Shape { name: "4,096 rows of 4 KiB", extent: [1024, 4096, 1], pitch: [2048, 2048 * 4096] },
];

/// Floats in an array that holds any of the shapes.
pub const ARRAY_LEN: usize = 256 * 256 * 256;

impl Shape {
    pub fn floats(&self) -> usize {
        self.extent.iter().product()
    }

    pub fn array_pitch(&self) -> Pitch {
        Pitch::planes(self.pitch[0], self.pitch[1])
    }
}
