#include <omp-tools.h>
#include <stdio.h>

static void on_data_op(ompt_id_t construct, ompt_id_t operation, ompt_target_data_op_t kind,
                       void *from, int from_device, void *to, int to_device, size_t bytes,
                       const void *return_address) {
  if (kind == ompt_target_data_transfer_to_device)
    printf("%zu bytes to device %d\n", bytes, to_device);
  if (kind == ompt_target_data_transfer_from_device)
    printf("%zu bytes from device %d\n", bytes, from_device);
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ompt_set_callback_t set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
  set_callback(ompt_callback_target_data_op, (ompt_callback_t)on_data_op);
  return 1; // Keeps the tool attached.
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {.initialize = initialize, .finalize = finalize};
  return &tool;
}
