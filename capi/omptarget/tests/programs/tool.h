// What the programs that are OMPT tools share. Each defines `register_callbacks`, and may define `at_end`.
#ifndef TOOL_H
#define TOOL_H

#include "check.h"
#include <omp-tools.h>

static ompt_set_callback_t set_callback;
static void (*at_end)(void);

#define REGISTER(event, function) CHECK(set_callback(ompt_callback_##event, (ompt_callback_t)function) == ompt_set_always)

static void register_callbacks(void);

static int initialize_tool(ompt_function_lookup_t lookup, int initial_device, ompt_data_t *data) {
  set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
  register_callbacks();
  return 1;
}

static void finalize_tool(ompt_data_t *data) {
  if (at_end) at_end();
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize_tool, finalize_tool};
  return &tool;
}

// The events so far, each as a letter or two, in the order of their callbacks.
static char events[256];

static inline void note(const char *event) { strncat(events, event, sizeof events - strlen(events) - 1); }

// Fails unless these are the events since the last call.
#define EXPECT(wanted)                                                              \
  do {                                                                              \
    if (strcmp(events, wanted) != 0) fprintf(stderr, "the events: %s\n", events);   \
    CHECK(strcmp(events, wanted) == 0);                                             \
    events[0] = 0;                                                                  \
  } while (0)

// Whether a return address lies in this function, which is shorter than a page or two.
static inline int is_in(const void *address, void (*function)(void)) { return (uintptr_t)address - (uintptr_t)function < 8192; }

#endif
