// A tool hears of the device, its image, each construct, each data operation and each launch.
// llvm-fails: it reports an allocation before it has an address, and gives `target enter data` no identifier
#include "tool.h"

static void constructs(void), routines(void);
static void (*running)(void);
static ompt_id_t region, last_id;
static struct { void *from, *to; int from_device, to_device; size_t bytes; } last[9];
static unsigned teams;

static void on_initialize(int device, const char *type, ompt_device_t *handle, ompt_function_lookup_t lookup, const char *documentation) {
  CHECK(device == 0 && type[0] && handle && lookup);
  note("I");
}

static void on_load(int device, const char *file, int64_t offset, void *in_file, size_t bytes, void *image, void *on_device, uint64_t id) {
  CHECK(strstr(file, "program") && bytes > 64 && memcmp(image, "\177ELF", 4) == 0);
  note("L");
}

static void on_finalize(int device) { note("F"); }

static void on_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, ompt_data_t *task, ompt_id_t id, const void *caller) {
  CHECK(device == 0 && task && is_in(caller, running));
  if (endpoint == ompt_scope_begin) {
    CHECK(id > last_id && region == 0);
    region = last_id = id;
    note((char[]){'(', '0' + kind, 0});
  } else {
    CHECK(id == region);
    region = 0;
    note(")");
  }
}

static void on_data(ompt_id_t target, ompt_id_t id, ompt_target_data_op_t kind, void *from, int from_device, void *to, int to_device, size_t bytes, const void *caller) {
  CHECK(target == region && id > last_id && is_in(caller, running) && kind < 9);
  last_id = id, last[kind] = (typeof(last[0])){from, to, from_device, to_device, bytes};
  note((char[]){" a><d+- m"[kind], 0});
  // No lock of the library's is held.
  omp_target_is_present(&last, 0);
}

static void on_submit(ompt_id_t target, ompt_id_t id, unsigned requested_teams) {
  CHECK(target == region && id > last_id);
  last_id = id, teams = requested_teams;
  note("K");
}

static void check_end(void) { EXPECT("F"); puts("finalized"); }

static void register_callbacks(void) {
  REGISTER(device_initialize, on_initialize);
  REGISTER(device_load, on_load);
  REGISTER(device_finalize, on_finalize);
  REGISTER(target, on_target);
  REGISTER(target_data_op, on_data);
  REGISTER(target_submit, on_submit);
}

__attribute__((noinline)) static void constructs(void) {
  int in[8] = {1}, out = 0, own[100] = {2};
#pragma omp target map(to : in) map(from : out)
  out = in[0];
  EXPECT("IL(1aa>K<dd)");
  CHECK(teams == 1 && last[ompt_target_data_transfer_from_device].to == &out);

#pragma omp target enter data map(to : in)
  EXPECT("(2a>)");
  void *copy = omp_get_mapped_ptr(in, 0);
  for (int kind = ompt_target_data_alloc; kind <= ompt_target_data_transfer_to_device; kind++) {
    CHECK(last[kind].from == in && last[kind].from_device == HOST && last[kind].bytes == sizeof in);
    CHECK(last[kind].to == copy && last[kind].to_device == 0);
  }
#pragma omp target teams num_teams(2) firstprivate(own)
  in[omp_get_team_num()] = own[0];
  EXPECT("(1a>Kd)");
  CHECK(teams == 2);
#pragma omp target update from(in[0 : 4 : 2])
  EXPECT("(4<)");
  CHECK(last[ompt_target_data_transfer_from_device].bytes == 4 * sizeof(int));
#pragma omp target exit data map(release : in)
  EXPECT("(3d)");
  CHECK(last[ompt_target_data_delete].from == copy && last[ompt_target_data_delete].from_device == 0);
}

void *omp_target_memset(void *, int, size_t, int);

__attribute__((noinline)) static void routines(void) {
  char bytes[64] = {0}, *block = omp_target_alloc(64, 0);
  CHECK(last[ompt_target_data_alloc].to == block && last[ompt_target_data_alloc].bytes == 64);
  omp_target_memcpy(block, bytes, 16, 8, 4, 0, HOST);
  CHECK(last[ompt_target_data_transfer_to_device].from == bytes + 4 && last[ompt_target_data_transfer_to_device].to == block + 8);
  omp_target_memcpy(block + 32, block, 16, 0, 0, 0, 0);
  omp_target_memcpy(bytes + 32, bytes, 16, 0, 0, HOST, HOST);
  size_t volume[] = {2, 3}, offsets[] = {0, 0}, whole[] = {8, 8};
  omp_target_memcpy_rect(bytes, block, 1, 2, volume, offsets, offsets, whole, whole, HOST, 0);
  CHECK(last[ompt_target_data_transfer_from_device].bytes == 6);
  omp_target_memset(block, 1, 64, 0);
  omp_target_associate_ptr(bytes, block, 64, 0, 0);
  omp_target_disassociate_ptr(bytes, 0);
  omp_target_free(block, 0);
  EXPECT("a><<m+-d");
}

int main(void) {
  (running = constructs)();
  (running = routines)();
  at_end = check_end;
}
