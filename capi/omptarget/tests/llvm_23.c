// What only LLVM 23 asks of a GPU. No package has its device runtime, so the few functions that these
// kernels need are here, and they keep the launch environment for the regions to look at.
#include "rpc/client.h"

typedef struct {
  void *reduction_buffer;
  char *fallback_memory;
  unsigned teams_done, block_memory;
  unsigned char fallback;
} LaunchEnvironment;

enum { DEVICE_MEMORY = 2, OWN_OPCODE = 0x7a000001 };

#pragma omp begin declare target
static LaunchEnvironment *launch;
#ifdef __NVPTX__
Client __llvm_rpc_client __attribute__((visibility("protected"), used));
Word __omp_rtl_device_environment[6] __attribute__((visibility("protected"), used));

int __kmpc_target_init(void *kernel, LaunchEnvironment *given) {
  if (__nvvm_read_ptx_sreg_tid_x() != 0) return 0;
  launch = given;
  return -1;
}
void __kmpc_target_deinit(void) {}
int __kmpc_global_thread_num(void *site) { return 0; }
int __kmpc_get_hardware_thread_id_in_block(void) { return __nvvm_read_ptx_sreg_tid_x(); }
#endif
#pragma omp end declare target

// The start of the port that a handler gets, and of the process that the port refers to.
typedef struct {
  struct { unsigned port_count; void *doorbell, *inbox, *outbox; Header *headers; Packet *packets; } *process;
  Word lane_mask;
  unsigned lanes, index;
} ServerPort;

void __tgt_register_rpc_callback(unsigned (*)(ServerPort *, unsigned));

static unsigned triple(ServerPort *port, unsigned lanes) {
  if (port->process->headers[port->index].opcode != OWN_OPCODE) return 0x1001;
  port->process->packets[lanes * port->index].words[0] *= 3;
  return 0;
}

int main(void) {
  LaunchEnvironment seen;
  int first = 20, second = 3;
#pragma omp target map(from : seen) map(first) dyn_groupprivate(1024)
  seen = *launch, first += second;
  CHECK(first == 23 && seen.block_memory == 1024 && !seen.teams_done && !seen.fallback && !seen.fallback_memory);

#pragma omp target map(from : seen) dyn_groupprivate(fallback(default_mem) : 1 << 20)
  seen = *launch, launch->fallback_memory[(1 << 20) - 1] = 1;
  CHECK(seen.block_memory == 1 << 20 && seen.fallback == DEVICE_MEMORY);

  __tgt_register_rpc_callback(triple);
  Word answer;
#pragma omp target map(from : answer)
  answer = ask(OWN_OPCODE, 14, 0, 0), write_bytes(WRITE_LINE, 0, "served", 6);
  CHECK(answer == 42);
}
