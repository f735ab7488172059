use offload_rt::{Buffer, Kernel, Queue, Result, Writes};

fn a_kernel_writes_through_a_shared_borrow(queue: &Queue, kernel: &Kernel<(Writes<u8>,)>, x: &Buffer<u8>) -> Result<()> {
    queue.launch(kernel, 1, (x,))
}

fn the_cpu_reads_device_memory(x: &Buffer<u8>) -> Result<&[u8]> {
    x.read()
}

fn main() {}
