use offload_rt::{Buffer, Kernel, Queue, Reads, Result, SharedBuffer, Writes};

type Copy = Kernel<(Reads<u8>, Writes<u8>)>;

fn one_buffer_as_input_and_output(queue: &Queue, kernel: &Copy, mut x: Buffer<u8>) -> Result<()> {
    queue.launch(kernel, 1, (&x, &mut x))
}

fn a_kernel_writes_what_the_cpu_is_reading(queue: &Queue, kernel: &Copy, x: Buffer<u8>, mut y: SharedBuffer<u8>) -> Result<u8> {
    let elements = y.read()?;
    queue.launch(kernel, 1, (&x, &mut y))?;
    Ok(elements[0])
}

fn a_copy_reads_what_the_cpu_is_writing(queue: &Queue, mut x: Buffer<u8>, mut y: SharedBuffer<u8>) -> Result<()> {
    let elements = y.write()?;
    queue.copy(&mut x, &y)?;
    elements[0] = 1;
    Ok(())
}

fn overlapping_slices_of_one_buffer(queue: &Queue, mut x: Buffer<u8>) -> Result<()> {
    queue.copy(x.slice_mut(0..2)?, x.slice(1..3)?)
}

fn main() {}
