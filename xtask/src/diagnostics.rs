//! `offloadctl` on whole programs: through each interface, on each back end, and in a browser.

use crate::shared::{portable_programs, scratch};
use crate::shell::{Run, command, in_order};
use crate::simulator::Simulator;
use crate::{liboffload, openmp};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

struct Desk {
    offloadctl: PathBuf,
    folder: PathBuf,
    simulator: Option<Simulator>,
}

const MISUSE: [&str; 6] = [
    "has been freed",
    "allocated at\n    the_allocator",
    "freed at\n    the_first_free",
    "this free is at\n    main",
    "300 bytes in 1 block(s) were never freed",
    "allocated at\n    the_allocator",
];

impl Desk {
    fn new(simulator: Option<Simulator>) -> Result<Self> {
        let (dist, folder) = (crate::dist::build()?, scratch("diagnostics")?);
        Ok(Self { offloadctl: dist.join("bin/offloadctl"), folder, simulator })
    }

    fn offloadctl(&self, words: &str) -> Command {
        let mut run = command("timeout 120");
        run.arg(&self.offloadctl).args(words.split(' ')).current_dir(&self.folder);
        self.simulator.iter().for_each(|simulator| _ = simulator.host(&mut run));
        run
    }

    fn read(&self, name: &str) -> Result<String> {
        fs::read_to_string(self.folder.join(name)).with_context(|| format!("there is no {name}"))
    }

    /// Runs a program with every kind of diagnostics, checks the files, and gives its messages.
    fn watch(&self, program: &Path, device: &str, kernel: &str) -> Result<String> {
        let files = "--trace t.json --memory m.html --allocations a.csv --record k.rec";
        let mut run = self.offloadctl(&format!("run {files} --misuse --record-kernel {kernel}"));
        let image = Some(self.folder.join("image")).filter(|image| image.exists());
        let said = run.arg(program).args(image).env("OFFLOAD_DEVICE", device).quietly()?.stderr;

        let events: Vec<Value> = serde_json::from_str(&self.read("t.json")?)?;
        let is_launch =
            |event: &&Value| event["name"].as_str().is_some_and(|it| it.contains(kernel));
        let launch = events.iter().find(is_launch).context("the timeline has no launch")?;
        ensure!(launch["dur"].as_f64() > Some(0.0), "the launch has no time: {launch}");
        ensure!(events.iter().any(|event| event["args"]["live"].as_u64() > Some(0)), "no counter");
        in_order(
            &self.read("m.html")?,
            &[&format!("memory of {device}"), "Largest holders", "main"],
        )?;
        self.offloadctl("simulate a.csv").quietly()?;
        Ok(String::from_utf8(said)?)
    }

    fn replays(&self, options: &str) -> Result<()> {
        // Through `run`, since an OpenMP image needs libomptarget.
        let mut replay = self.offloadctl("run --");
        replay.arg(&self.offloadctl).args(["replay", "k.rec"]).args(options.split_whitespace());
        in_order(&String::from_utf8(replay.quietly()?.stdout)?, &["as recorded"])
    }

    fn rust(&self, backend: &str) -> Result<()> {
        self.offloadctl(&format!("check --device {backend}")).run()?;
        let program = portable_programs()?.join("conjugate_gradient");
        let said = self.watch(&program, backend, "multiply")?;
        ensure!(!said.contains("never freed"), "{said}");
        match backend {
            "vulkan" => in_order(&said, &["is not recorded", "no virtual memory"]),
            "l0" => {
                let refusal = self.offloadctl("replay k.rec").output()?;
                in_order(&String::from_utf8(refusal.stderr)?, &["cannot choose the addresses"])
            }
            _ => self.replays("").and_then(|()| self.replays("--grid 3")),
        }
    }

    fn c_api(&self, backend: &str) -> Result<()> {
        let (example, image) = (self.folder.join("example"), self.folder.join("image"));
        liboffload::compile(&example, &["capi/liboffload/examples/scale_add.c".into()])?;
        fs::write(&image, liboffload::image(backend)?)?;
        self.watch(&example, backend, "scale_add")?;
        fs::remove_file(image)?;
        self.replays("")
    }
}

pub fn on_the_machine() -> Result<()> {
    let desk = Desk::new(None)?;
    ["host", "vulkan"].into_iter().try_for_each(|backend| desk.rust(backend))?;
    desk.c_api("host")?;
    let program = desk.folder.join("program");
    liboffload::compile(&program, &["capi/liboffload/tests/watched/main.c".into()])?;
    let said = desk.offloadctl("run --misuse").arg(&program).quietly()?.stderr;
    in_order(&String::from_utf8(said)?, &MISUSE)?;

    let source = openmp::tests().join("watched.c");
    openmp::for_cpu(&mut openmp::clang(&source, &program)).args(["-g", "-O0"]).run()?;
    let said = desk.watch(&program, "host", "main")?;
    in_order(&said, &MISUSE).and_then(|()| in_order(&said, &["watched.c:8"]))?;
    in_order(&desk.read("m.html")?, &["samples[100:900]"])?;
    in_order(
        &desk.read("t.json")?,
        &["copy pageable to device", "_main_", "copy device to pageable"],
    )?;
    desk.replays("")
}

pub fn simulated(backend: &str) -> Result<()> {
    let desk = Desk::new(Some(Simulator::for_backend(backend)?))?;
    desk.rust(backend)?;
    if backend == "cuda" { desk.c_api(backend) } else { Ok(()) }
}

/// A page of a million events, whose labels try to be markup.
pub fn in_a_browser() -> Result<()> {
    let desk = Desk::new(None)?;
    let labels = ["<script>document.title='run'</script>", "</title></svg><img src=x>", "a&amp;b"];
    let mut trace = String::from("label,lower,upper,size\n");
    for row in 0..500_000 {
        writeln!(
            trace,
            "{},{row},{},{}",
            labels[row % 3],
            row + row % 1000 + 1,
            1000 + row % 99_991
        )?;
    }
    fs::write(desk.folder.join("<u>.csv"), trace)?;
    desk.offloadctl("simulate <u>.csv --html m.html").run()?;
    let bytes = desk.read("m.html")?.len();
    ensure!(bytes < 1 << 20, "the page has {bytes} bytes");

    let mut browser =
        command("timeout 120 chromium --headless --disable-gpu --no-first-run --dump-dom");
    browser.args(
        "--disable-background-networking --disable-component-update --disable-sync".split(' '),
    );
    browser.args(crate::shell::is_root().then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", desk.folder.join("profile").display()));
    let page = String::from_utf8(browser.arg(desk.folder.join("m.html")).quietly()?.stdout)?;
    let elements = page.split('<').filter_map(|rest| rest.split([' ', '>']).next());
    let foreign = Vec::from_iter(elements.filter(|name| ["script", "img", "u"].contains(name)));
    ensure!(foreign.is_empty(), "labels became the elements {foreign:?}");
    in_order(&page, &["<title>Memory of &lt;u&gt;.csv", "<path", "<rect", "<table>"])?;
    let table = page.split_once("<table>").unwrap_or_default().1;
    let as_text =
        |label: &str| label.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    labels.into_iter().try_for_each(|label| in_order(table, &[&as_text(label)]))
}
