// flang 22 calls a GPU's device runtime even in a CPU image. Link this with `-Xoffload-linker`.

// The result says that the calling thread is to run the region.
int __kmpc_target_init(void *kernel_environment, void *launch_environment) { return -1; }

void __kmpc_target_deinit(void) {}
