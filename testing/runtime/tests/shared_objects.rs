//! Kernels from ELF shared objects, on the host back end.

use offload_rt::raw::{ArgumentPack, Convention};
use offload_rt::{Device, ErrorKind, Geometry, Image, Module, Result};
use std::io::Write;
use std::process::{Command, Stdio};

fn compile(source: &str, flags: &[&str]) -> Vec<u8> {
    let output = tempfile::NamedTempFile::new().unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-O2", "-fPIC", "-xc", "-", "-o"]).arg(output.path()).args(flags);
    let mut compiler = compiler.stdin(Stdio::piped()).spawn().unwrap();
    compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success());
    std::fs::read(output.path()).unwrap()
}

fn load(image: &[u8]) -> Result<Module> {
    // SAFETY: the images are this file's own.
    unsafe { Device::open("host")?.load(Image::Binary(image)) }
}

/// Calls `name` with a result pointer, and then whatever `push` adds.
fn call(module: &Module, name: &str, push: impl FnOnce(&mut ArgumentPack)) -> Result<u64> {
    let device = Device::open("host")?;
    let (queue, mut out, mut pack) =
        (device.queue()?, device.shared::<u64>(1)?, ArgumentPack::new());
    push(pack.push_word(out.address()));
    let (kernel, geometry) =
        (module.raw().kernel(name, Convention::PlainCall)?, Geometry::linear(9, 9));
    // SAFETY: the functions take these arguments, and write only `out`.
    unsafe { queue.launch_raw(&kernel, &geometry, pack.arguments(), &[(&mut out).into()]) }?;
    Ok(out.read()?[0])
}

#[test]
fn plain_functions_are_called_once_with_any_number_of_arguments() -> Result<()> {
    let module = load(&compile(include_str!("kernels/plain.c"), &["-shared"]))?;
    for count in [0, 5, 15, 20, 25] {
        let arguments = (0..count).map(|index| 1000 + index * index);
        let push = |pack: &mut ArgumentPack| {
            arguments.clone().for_each(|word: u64| _ = pack.push_word(word))
        };
        let expected = arguments.clone().fold(1, |sum, word| sum * 3 + word);
        assert_eq!(call(&module, &format!("takes_{count}"), push)?, expected);
    }
    assert_eq!(
        call(&module, "takes_int", |pack| _ = pack.push(&(-2i32).to_ne_bytes(), 4))? as i64,
        -2
    );
    let too_narrow = call(&module, "takes_int", |pack| _ = pack.push(&[1], 1));
    assert_eq!(too_narrow.unwrap_err().kind(), ErrorKind::ArgumentMismatch);
    Ok(())
}

#[test]
fn an_image_that_cannot_be_unloaded_is_not_mistaken_for_the_next() -> Result<()> {
    for value in 1..=3 {
        let source = format!("void answer(long *out) {{ *out = {value}; }}");
        let module = load(&compile(&source, &["-shared", "-Wl,-z,nodelete"]))?;
        assert_eq!(call(&module, "answer", |_| {})?, value);
    }
    Ok(())
}

#[test]
fn an_unusable_image_is_refused_with_the_cause() {
    let unresolved = compile("void absent(void); void k(void) { absent(); }", &["-shared"]);
    let mut foreign = compile("void k(void) {}", &["-shared"]);
    // The machine field of the ELF header, set to RISC-V.
    foreign[18] = 243;
    let unlinked = compile("void k(void) {}", &["-c"]);
    for (image, cause) in [(unresolved, "absent"), (foreign, "Riscv64"), (unlinked, "-shared")] {
        let error = load(&image).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidImage && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn work_after_a_refused_synchronous_call_still_starts_by_itself() -> Result<()> {
    let module = load(&compile("void k(int n) {}", &["-shared"]))?;
    let (queue, kernel) =
        (Device::open("host")?.queue()?, module.raw().kernel("k", Convention::PlainCall)?);
    let (mut pack, (report, ran)) = (ArgumentPack::new(), std::sync::mpsc::channel());
    // SAFETY: it is refused.
    let refused = unsafe {
        queue.raw().run(&kernel, &Geometry::linear(1, 1), pack.push(&[0], 1).arguments())
    };
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::ArgumentMismatch);
    queue.callback(move || report.send(()).unwrap())?;
    ran.recv_timeout(std::time::Duration::from_secs(30)).unwrap();
    Ok(())
}

#[test]
fn an_image_past_the_limit_is_refused_unread() {
    let refusal = load(&vec![0; (2 << 30) + 1]).unwrap_err();
    assert!(refusal.kind() == ErrorKind::InvalidImage && refusal.to_string().contains("2 GiB"));
}

#[test]
fn loaded_images_hold_no_descriptors_and_stay_apart() -> Result<()> {
    let image =
        compile("long total; void add(long *out, long n) { *out = total += n; }", &["-shared"]);
    let modules = Vec::from_iter((0..100).map(|_| load(&image).unwrap()));
    for (number, module) in (0u64..).zip(&modules) {
        assert_eq!(call(module, "add", |pack| _ = pack.push_word(number))?, number);
    }
    let descriptors = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
    let targets = descriptors.filter_map(|entry| std::fs::read_link(entry.path()).ok());
    // Each of this file's other tests may be loading one just now.
    assert!(targets.filter(|it| it.to_string_lossy().contains("offload-image")).count() < 10);
    Ok(())
}

#[test]
fn a_waiter_with_a_small_stack_leaves_a_compiled_kernel_to_the_queue() -> Result<()> {
    let source = "void deep(long *out) {
        volatile char locals[6 << 20];
        for (long at = sizeof locals - 1; at >= 0; at -= 1024) *out += locals[at] = 1;
    }";
    let module = load(&compile(source, &["-shared"]))?;
    let rounds = move || (0..50).try_fold(0, |_, _| call(&module, "deep", |_| {}));
    assert_eq!(std::thread::spawn(rounds).join().unwrap()?, 6 << 10);
    Ok(())
}
