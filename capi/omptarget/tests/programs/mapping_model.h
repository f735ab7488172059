// A model of a device's mappings, after OpenMP 5.2, 5.8.3 and 5.8.6. It sees host memory as cells of one word.
// Each thread has a world of its own and a model of it, while all threads share the real devices.
#include "check.h"

enum { DEVICES = 3, POOL = 24, HOLDERS = 2, POINTEE = 3 };
enum { TO = 1, FROM = 2, ALWAYS = 4, DELETE = 8, HOLD = 16 };

struct holder {
  long value;
  long *data;
};
// It stands for Fortran's, which also starts with the address.
struct descriptor {
  long *data;
  long bounds[2];
};
// The members of a world are mapped one at a time, through pointers.
struct world {
  long pool[POOL];
  struct holder holders[HOLDERS];
  struct descriptor descriptor;
};
enum { DESCRIPTOR = POOL + 2 * HOLDERS, CELLS = DESCRIPTOR + 3 };

// `base` is the cell that the section is indexed from.
struct section {
  int start, length, base;
};
struct mapping {
  struct section extent;
  int count, holds;
};
struct device {
  struct mapping mappings[CELLS]; // Indexed by first cell.
  struct mapping *owner[CELLS];
  long cells[CELLS];
  int attached[CELLS];
};

static _Thread_local struct world *world;
static _Thread_local struct device devices[DEVICES];
static _Thread_local long host[CELLS];
static _Thread_local int seed, steps;
static _Thread_local const char *last_action;
// LLVM's library is checked only where it is right, which also tests the model.
static int on_llvm;

#define AGREE(condition) ((condition) ? (void)0 : disagree(#condition))
#define EACH(i, s) for (int i = (s).start; i < (s).start + (s).length; i++)

static void disagree(const char *check) {
  fprintf(stderr, "seed %d, step %d, after %s: failed: %s\n", seed, steps, last_action, check);
  _Exit(1);
}

static long *address(int cell) { return (long *)((char *)world + cell * sizeof(long)); }

static int cell_of(const long *pointer) { return (int)(pointer - world->pool); }

static struct section cells(int start, int length) { return (struct section){start, length, start}; }

// A section must be wholly inside one mapping, or wholly absent.
static int is_legal(int d, struct section s) {
  EACH(i, s) {
    if (devices[d].owner[i] != devices[d].owner[s.start])
      return 0;
  }
  return 1;
}

static void model_copy(int d, struct section s, int direction) {
  struct device *device = &devices[d];
  EACH(i, s) {
    if (!device->owner[i] || device->attached[i])
      continue;
    if (direction == TO)
      device->cells[i] = host[i];
    else
      host[i] = device->cells[i];
  }
}

// Tells whether the storage is new.
static int model_enter(int d, struct section s, int type) {
  struct device *device = &devices[d];
  int created = !device->owner[s.start];
  if (created) {
    device->mappings[s.start] = (struct mapping){s, 0, 0};
    EACH(i, s) device->owner[i] = &device->mappings[s.start];
  }
  struct mapping *mapping = device->owner[s.start];
  ++*(type & HOLD ? &mapping->holds : &mapping->count);
  if (type & TO && (created || type & ALWAYS))
    model_copy(d, s, TO);
  return created;
}

static void model_exit(int d, struct section s, int type) {
  struct device *device = &devices[d];
  struct mapping *mapping = device->owner[s.start];
  if (!mapping)
    return;
  int *count = type & HOLD ? &mapping->holds : &mapping->count;
  *count = type & DELETE || *count == 0 ? 0 : *count - 1;
  int last = mapping->count + mapping->holds == 0;
  if (type & FROM && (last || type & ALWAYS))
    model_copy(d, s, FROM);
  if (last)
    EACH(i, mapping->extent) {
      device->owner[i] = NULL;
      device->attached[i] = 0;
    }
}

// The device's counterpart of a cell, by the mapping that holds the cell `inside`.
static long *counterpart(int d, int cell, int inside) {
  return (long *)omp_get_mapped_ptr(address(inside), d) + (cell - inside);
}

static void model_attach(int d, int pointer, long *value) {
  if (!devices[d].owner[pointer])
    return;
  devices[d].attached[pointer] = 1;
  devices[d].cells[pointer] = (long)value;
}

// Whether a region may see `value` for a pointer to `cell`: by the mapping that holds the cell, or else by any
// whose extended range does. With neither, the pointer keeps its value.
static int may_match(int d, int cell, long *value) {
  if (devices[d].owner[cell])
    return value == counterpart(d, cell, cell);
  int is_in_a_range = 0;
  for (int i = 0; i < CELLS; i++) {
    struct mapping *mapping = devices[d].owner[i];
    if (!mapping || (cell < i ? cell < mapping->extent.base : cell > mapping->extent.base))
      continue;
    if (value == counterpart(d, cell, i))
      return 1;
    is_in_a_range = 1;
  }
  return !is_in_a_range && value == address(cell);
}

static uintptr_t alignment(const void *pointer) {
  uintptr_t bits = (uintptr_t)pointer | 4096;
  return bits & -bits;
}

static void agrees_with_the_model(int d) {
  struct device *device = &devices[d];
  AGREE(memcmp(world, host, sizeof host) == 0);
  for (int i = 0; i < CELLS; i++) {
    struct mapping *mapping = device->owner[i];
    long *copy = omp_get_mapped_ptr(address(i), d), seen[CELLS];
    AGREE(!copy == !mapping);
    if (!mapping)
      continue;
    size_t size = mapping->extent.length * sizeof(long);
    AGREE(omp_target_memcpy(seen, copy, size, 0, 0, HOST, d) == 0);
    AGREE(memcmp(seen, &device->cells[i], size) == 0);
    EACH(j, mapping->extent) AGREE(on_llvm || alignment(copy + (j - i)) >= alignment(address(j)));
    i += mapping->extent.length - 1;
    AGREE(omp_target_is_present(address(i), d));
  }
}
