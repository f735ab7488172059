use offload_rt::{Buffer, Queue, Result};

fn changing_the_source_of_a_pending_upload(queue: &Queue, mut to: Buffer<u8>, mut from: Vec<u8>) -> Result<()> {
    queue.scope(|scope| {
        scope.write(&mut to, &from)?;
        from[0] = 1;
        Ok(())
    })
}

fn reading_the_target_of_a_pending_download(queue: &Queue, from: Buffer<u8>, mut to: Vec<u8>) -> Result<u8> {
    queue.scope(|scope| {
        scope.read(&mut to, &from)?;
        Ok(to[0])
    })
}

fn lending_what_dies_before_the_scope_waits(queue: &Queue, mut to: Buffer<u8>) -> Result<()> {
    queue.scope(|scope| {
        let from = vec![1];
        scope.write(&mut to, &from)
    })
}

fn a_callback_borrows_from_the_stack(queue: &Queue) -> Result<()> {
    let mut count = 0;
    queue.callback(|| count += 1)
}

fn main() {}
