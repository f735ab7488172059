use offload_build::{Build, Error};

fn main() -> Result<(), Error> {
    let solver = Build::new("solver").source("kernels/solver.c");
    let twins =
        ["multiply", "dot", "triad", "update"].map(|kernel| format!("kernels/{kernel}.comp"));
    twins.into_iter().fold(solver, Build::glsl).compile()?;
    Build::new("lists").source("kernels/lists.c").compile()?;
    Build::new("checks").source("tests/checks.c").compile()
}
