// A tool traces a device into small buffers. The records have its identifiers, and times in the right order.
// llvm-fails: it has no device tracing
#include "tool.h"

static ompt_device_t *device;
static ompt_function_lookup_t lookup;
#define CALL(name, ...) ((ompt_##name##_t)lookup("ompt_" #name))(__VA_ARGS__)

enum { MOST = 4000 };
static ompt_record_ompt_t records[MOST];
static int count, lent;
static size_t room = 2 * sizeof(ompt_record_ompt_t) + 50;

static void request(int number, ompt_buffer_t **buffer, size_t *bytes) {
  *buffer = room ? malloc(room) : NULL, *bytes = room;
  __atomic_fetch_add(&lent, room > 0, __ATOMIC_RELAXED);
}

static void complete(int number, ompt_buffer_t *buffer, size_t bytes, ompt_buffer_cursor_t cursor, int is_owned) {
  CHECK(number == 0 && is_owned && bytes > 0);
  do {
    CHECK(CALL(get_record_type, buffer, cursor) == ompt_record_ompt);
    int index = __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
    CHECK(index < MOST);
    records[index] = *CALL(get_record_ompt, buffer, cursor);
  } while (CALL(advance_buffer_cursor, device, buffer, bytes, cursor, &cursor));
  free(buffer);
  __atomic_fetch_sub(&lent, 1, __ATOMIC_RELAXED);
}

static void on_initialize(int number, const char *type, ompt_device_t *handle, ompt_function_lookup_t functions, const char *documentation) {
  device = handle, lookup = functions;
  CHECK(CALL(set_trace_ompt, device, 1, 0) == ompt_set_always);
  CHECK(CALL(set_trace_ompt, device, 1, ompt_callback_parallel_begin) == ompt_set_never);
  CHECK(CALL(set_trace_ompt, &count, 1, 0) == ompt_set_error);
  CHECK(CALL(start_trace, device, request, complete) && CALL(get_device_num_procs, device) > 0);
}

static ompt_id_t kernel_id;
static void on_submit(ompt_id_t target, ompt_id_t id, unsigned teams) { __atomic_store_n(&kernel_id, id, __ATOMIC_RELAXED); }

static void register_callbacks(void) {
  REGISTER(device_initialize, on_initialize);
  REGISTER(target_submit, on_submit);
}

static int flushed(void) {
  CHECK(CALL(flush_trace, device) && lent == 0);
  return __atomic_exchange_n(&count, 0, __ATOMIC_RELAXED);
}

static void small_region(void) {
  int x = 0;
#pragma omp target map(x)
  x++;
}

static void records_tell_what_ran_and_when(void) {
  double before = omp_get_wtime(), seconds;
  // On a GPU the launch returns at once, so only the device's timers can see this wait.
#pragma omp target teams num_teams(1) map(from : seconds)
  {
#ifdef ON_A_GPU
    for (volatile int i = 0; i < 100000; i++) {}
#else
    usleep(20000);
#endif
    seconds = 0;
  }
  double after = omp_get_wtime();
  CHECK(flushed() == 6);
  ompt_callbacks_t types[] = {ompt_callback_target, ompt_callback_target_data_op, ompt_callback_target_submit,
                              ompt_callback_target_data_op, ompt_callback_target_data_op, ompt_callback_target};
  for (int i = 0; i < 6; i++) {
    CHECK(records[i].type == types[i] && records[i].target_id == records[0].record.target.target_id);
    CHECK(i == 0 || records[i].time >= records[i - 1].time || i == 4);
    CHECK(records[i].time <= records[5].time && records[i].time >= records[0].time);
  }
  CHECK(records[0].record.target.endpoint == ompt_scope_begin && records[5].record.target.endpoint == ompt_scope_end);
  ompt_record_target_kernel_t kernel = records[2].record.target_kernel;
  ompt_record_target_data_op_t copy = records[3].record.target_data_op;
  CHECK(kernel.host_op_id == kernel_id && kernel.requested_num_teams == 1 && kernel.granted_num_teams == 1);
  CHECK(copy.optype == ompt_target_data_transfer_from_device && copy.dest_addr == &seconds && copy.bytes == 8);
  CHECK(kernel.end_time - records[2].time > 1000000 && kernel.end_time <= records[3].time && copy.end_time >= records[3].time);
  double began = CALL(translate_time, device, records[2].time), ended = CALL(translate_time, device, kernel.end_time);
  CHECK(began > before - 0.5 && ended < after + 0.5 && ended - began > 0.001);
  CHECK(CALL(get_device_time, device) >= records[5].time);
}

static void the_tool_chooses_what_is_recorded(void) {
  CALL(pause_trace, device, 1), small_region(), CALL(pause_trace, device, 0);
  CHECK(flushed() == 0);
  CALL(set_trace_ompt, device, 0, 0), CALL(set_trace_ompt, device, 1, ompt_callback_target_submit_emi);
  small_region();
  CHECK(flushed() == 1 && records[0].type == ompt_callback_target_submit_emi);
  CALL(stop_trace, device), small_region();
  CHECK(flushed() == 0);

  // A tool that lends no buffer has ended its trace.
  size_t usual = room;
  CALL(start_trace, device, request, complete), room = 0, small_region(), room = usual, small_region();
  CHECK(flushed() == 0);
  CALL(start_trace, device, request, complete);
}

static void no_record_of_many_threads_is_lost(void) {
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < 200; i++) small_region();
  for (int i = 0; i < 8; i++) {
#pragma omp target nowait
    {}
  }
#pragma omp taskwait
  CHECK(flushed() == 208);
}

static void last_buffer_has_come_back(void) { CHECK(count == 1 && lent == 0); }

int main(void) {
  records_tell_what_ran_and_when();
  the_tool_chooses_what_is_recorded();
  no_record_of_many_threads_is_lost();
  small_region();
  at_end = last_buffer_has_come_back;
}
