fn main() -> Result<(), offload_build::Error> {
    offload_build::Build::new("heat").source("kernels/heat.c").compile()
}
