//! Through the safe API, with no batching by hand.

use super::workload::{BATCH, LARGE_BYTES, PAGE, Rival, SAXPY, SMALL};
use anyhow::Result;
use offload_rt::{Buffer, Device, Image, Kernel, Len, Queue, Reads, Scalar, Signature, Writes};

type Saxpy = Kernel<(Scalar<f32>, Reads<f32>, Writes<f32>)>;

pub fn saxpy(device: &Device) -> offload_rt::Result<Saxpy> {
    let parameters = (Scalar::new(), Reads::new(Len::ITEMS), Writes::new(Len::ITEMS));
    let signature = Signature::new(parameters).block([SMALL as u32, 1, 1]);
    // SAFETY: the kernel reads one `x` and updates one `y` for each item, as the signature says.
    unsafe { device.load(Image::Binary(SAXPY))?.kernel("saxpy", signature) }
}

pub struct Ours {
    queue: Queue,
    saxpy: Saxpy,
    x: Buffer<f32>,
    y: Buffer<f32>,
    staged_queue: Queue,
    large: Buffer<u8>,
}

impl Ours {
    /// `staged` is the same device with its memory unmapped, as on a discrete card.
    pub fn new(device: &Device, staged: &Device) -> Result<Self> {
        let saxpy = saxpy(device)?;
        let (queue, staged_queue) = (device.queue()?, staged.queue()?);
        let (x, y, large) =
            (queue.zeros(PAGE)?, queue.zeros(PAGE)?, staged_queue.zeros(LARGE_BYTES)?);
        Ok(Self { queue, saxpy, x, y, staged_queue, large })
    }

    fn launch(&mut self, a: f32) {
        self.queue.launch(&self.saxpy, SMALL, (a, &self.x, &mut self.y)).unwrap();
    }
}

impl Rival for Ours {
    fn dispatch(&mut self) {
        self.launch(1.0);
        self.queue.synchronize().unwrap();
    }

    fn round_trip(&mut self, x: &[f32; PAGE], y: &mut [f32; PAGE]) {
        self.queue.write(&mut self.x, x).unwrap();
        self.launch(1.0);
        self.queue.read(y, &self.y).unwrap();
    }

    fn launches(&mut self) {
        (0..BATCH).for_each(|step| self.launch(step as f32));
        self.queue.synchronize().unwrap();
    }

    fn temporaries(&mut self, x: &[f32; PAGE]) {
        for _ in 0..BATCH {
            let temporary = self.queue.upload(x).unwrap();
            self.queue.launch(&self.saxpy, SMALL, (1.0, &temporary, &mut self.y)).unwrap();
        }
        self.queue.synchronize().unwrap();
    }

    fn up_and_down(&mut self, from: &[u8], to: &mut [u8]) {
        self.staged_queue.write(&mut self.large, from).unwrap();
        self.staged_queue.read(to, &self.large).unwrap();
    }
}
