use offload_build::{Build, Error};

fn main() -> Result<(), Error> {
    let mut solver = Build::new("solver").source("kernels/solver.c");
    for kernel in ["multiply", "dot", "triad", "update"] {
        solver = solver.glsl(format!("kernels/{kernel}.comp"));
    }
    solver.compile()?;
    Build::new("lists").source("kernels/lists.c").compile()?;
    Build::new("checks").source("tests/checks.c").compile()
}
