// The EMI callbacks come in pairs, keep the tool's own identifiers, and take the place of the plain ones.
// llvm-fails: it reports no construct or routine as asynchronous
#include "tool.h"

static void on_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, ompt_data_t *task, ompt_data_t *target_task, ompt_data_t *target, const void *caller) {
  CHECK(task && caller && target->value == (endpoint == ompt_scope_begin ? 0 : 100 + kind));
  target->value = 100 + kind;
  char event[8];
  sprintf(event, endpoint == ompt_scope_begin ? "(%d" : ")", kind);
  note(event);
}

static void on_data(ompt_scope_endpoint_t endpoint, ompt_data_t *target_task, ompt_data_t *target, ompt_id_t *id, ompt_target_data_op_t kind, void *from, int from_device, void *to, int to_device, size_t bytes, const void *caller) {
  CHECK(caller && (target->value > 100) == (target_task != NULL));
  if (endpoint == ompt_scope_begin) {
    CHECK(kind != ompt_target_data_alloc || to == NULL);
    *id = 7;
    note("[");
  } else {
    CHECK(*id == 7 && (kind == ompt_target_data_delete || to != NULL));
    char event[8];
    sprintf(event, "%d]", kind);
    note(event);
  }
}

static void on_submit(ompt_scope_endpoint_t endpoint, ompt_data_t *target, ompt_id_t *id, unsigned teams) {
  CHECK(target->value > 100 && (endpoint == ompt_scope_begin || *id == 8));
  *id = 8;
  note(endpoint == ompt_scope_begin ? "K" : "k");
}

static void never(void) { CHECK(0); }

static void register_callbacks(void) {
  REGISTER(target, never);
  REGISTER(target_data_op, never);
  REGISTER(target_submit, never);
  REGISTER(target_emi, on_target);
  REGISTER(target_data_op_emi, on_data);
  REGISTER(target_submit_emi, on_submit);
}

int main(void) {
  int x = 1;
#pragma omp target map(x)
  x++;
  EXPECT("(1[1][2]Kk[3][4])");

#pragma omp target enter data map(to : x) nowait depend(out : x)
#pragma omp target map(x) nowait depend(out : x)
  x++;
#pragma omp target update from(x) nowait depend(out : x)
#pragma omp target exit data map(delete : x) nowait depend(out : x)
#pragma omp taskwait
  EXPECT("(2[1][2])(1Kk)(4[3])(3[4])");

  int *block = omp_target_alloc(sizeof x, 0);
  omp_target_memcpy_async(block, &x, sizeof x, 0, 0, 0, HOST, 0, NULL);
#pragma omp taskwait
  omp_target_free(block, 0);
  EXPECT("[1][18][4]");
  CHECK(x == 3);
}
