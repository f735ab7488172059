// Random sequences of real directives, checked after every step against a model of OpenMP 5.2, 5.8.3.
// Sections of one small pool collide all the time, so they nest, abut and are mapped anew.
#include "check.h"

enum { DEVICES = 3, POOL = 24, HOLDERS = 2, POINTEE = 3, MAX_DEPTH = 3, SEEDS = 8, STEPS = 25000 };
enum { TO = 1, FROM = 2, ALWAYS = 4, DELETE = 8, HOLD = 16 };

// The members of `world` are mapped one at a time, through pointers. The model sees it as cells.
struct holder {
  long value;
  long *data;
};
enum { CELLS = POOL + 2 * HOLDERS };
static struct {
  long pool[POOL];
  struct holder holders[HOLDERS];
} world;

struct section {
  int start, length;
};
struct mapping {
  struct section extent;
  int count, holds;
};
static struct device {
  struct mapping mappings[CELLS]; // Indexed by first cell.
  struct mapping *owner[CELLS];
  long cells[CELLS];
  int attached[CELLS];
} devices[DEVICES];
static long host[CELLS], fresh;
static uint64_t state;
static int seed, steps;
static const char *last_action;

#define AGREE(condition) ((condition) ? (void)0 : disagree(#condition))
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define DIRECTIVE(...)        \
  last_action = #__VA_ARGS__; \
  PRAGMA(omp target __VA_ARGS__ device(d))
#define EACH(i, s) for (int i = (s).start; i < (s).start + (s).length; i++)

static void disagree(const char *check) {
  fprintf(stderr, "seed %d, step %d, after %s: failed: %s\n", seed, steps, last_action, check);
  _Exit(1);
}

static int below(int bound) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (int)((state >> 33) % bound);
}

static long *address(int cell) { return (long *)((char *)&world + cell * sizeof(long)); }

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

static void agrees_with_the_model(int d) {
  struct device *device = &devices[d];
  AGREE(memcmp(&world, host, sizeof host) == 0);
  for (int i = 0; i < CELLS; i++) {
    struct mapping *mapping = device->owner[i];
    long *copy = omp_get_mapped_ptr(address(i), d), seen[CELLS];
    AGREE(!copy == !mapping);
    if (!mapping)
      continue;
    size_t size = mapping->extent.length * sizeof(long);
    AGREE(omp_target_memcpy(seen, copy, size, 0, 0, HOST, d) == 0);
    AGREE(memcmp(seen, &device->cells[i], size) == 0);
    i += mapping->extent.length - 1;
    AGREE(omp_target_is_present(address(i), d));
  }
}

// A section must be wholly inside one mapping, or wholly absent.
static int is_legal(int d, struct section s) {
  EACH(i, s) {
    if (devices[d].owner[i] != devices[d].owner[s.start])
      return 0;
  }
  return 1;
}

static struct section legal_section(int d) {
  struct section s = {below(POOL), 1 + below(8)};
  while (s.start + s.length > POOL || !is_legal(d, s))
    s.length--;
  return s;
}

// Storage from `alloc` has no defined value, so give it one.
static void define(int d, struct section s) {
  EACH(i, s) devices[d].cells[i] = ++fresh;
  void *copy = omp_get_mapped_ptr(address(s.start), d);
  AGREE(copy != NULL);
  AGREE(!omp_target_memcpy(copy, &devices[d].cells[s.start], s.length * sizeof(long), 0, 0, d, HOST));
}

static void standalone_directive(int d, struct section s) {
  long *p = address(s.start);
  int n = s.length;
  // clang takes no stand-alone directive as the body of a label, hence the braces.
  switch (below(11)) {
  case 0: { DIRECTIVE(enter data map(to : p[0 : n])) model_enter(d, s, TO); break; }
  case 1: { DIRECTIVE(enter data map(always, to : p[0 : n])) model_enter(d, s, TO | ALWAYS); break; }
  case 2: { DIRECTIVE(enter data map(alloc : p[0 : n])) if (model_enter(d, s, 0)) define(d, s); break; }
  case 3:
  case 4: { DIRECTIVE(exit data map(from : p[0 : n])) model_exit(d, s, FROM); break; }
  case 5: { DIRECTIVE(exit data map(always, from : p[0 : n])) model_exit(d, s, FROM | ALWAYS); break; }
  case 6: { DIRECTIVE(exit data map(release : p[0 : n])) model_exit(d, s, 0); break; }
  case 7: { DIRECTIVE(exit data map(delete : p[0 : n])) model_exit(d, s, DELETE); break; }
  case 8: { DIRECTIVE(update to(p[0 : n])) model_copy(d, s, TO); break; }
  default: { DIRECTIVE(update from(p[0 : n])) model_copy(d, s, FROM); break; }
  }
}

static void region(int d, struct section s) {
  static const int types[] = {TO | FROM, TO, TO | FROM | ALWAYS, FROM};
  long *p = address(s.start), sum = 0, expected = 0, stamp = fresh + 1;
  int n = s.length, type = types[below(4)];
  fresh += n;
#define REGION(...)                                          \
  DIRECTIVE(map(__VA_ARGS__ : p[0 : n]) map(tofrom : sum))   \
  for (int i = 0; i < n; i++) {                              \
    sum += type & TO ? p[i] : 0;                             \
    p[i] = stamp + i;                                        \
  }
  switch (type) {
  case TO | FROM: { REGION(tofrom) break; }
  case TO: { REGION(to) break; }
  case FROM: { REGION(from) break; }
  default: { REGION(always, tofrom) break; }
  }
  model_enter(d, s, type);
  EACH(i, s) {
    expected += type & TO ? devices[d].cells[i] : 0;
    devices[d].cells[i] = stamp + i - s.start;
  }
  model_exit(d, s, type);
  AGREE(sum == expected);
}

static void step(int depth);

static void inside_data_region(int d, struct section s, int type, int depth) {
  model_enter(d, s, type);
  agrees_with_the_model(d);
  for (int count = below(12); count > 0; count--)
    step(depth + 1);
  // The steps may have replaced the section by pieces, which the end of the region must not meet.
  if (!is_legal(d, s))
    EACH(i, s) {
      long *p = address(i);
      DIRECTIVE(exit data map(delete : p[0 : 1]))
      model_exit(d, (struct section){i, 1}, DELETE);
    }
  model_exit(d, s, type);
  last_action = "the end of a data region";
}

static void data_region(int d, struct section s, int depth) {
  long *p = address(s.start);
  if (below(2)) {
    DIRECTIVE(data map(ompx_hold, tofrom : p[0 : s.length]))
    inside_data_region(d, s, TO | FROM | HOLD, depth);
  } else {
    DIRECTIVE(data map(tofrom : p[0 : s.length]))
    inside_data_region(d, s, TO | FROM, depth);
  }
}

// A pointer is attached when it and its pointee are both present and the construct created either.
static void model_attach(int d, int pointer, struct section pointee, int created) {
  if (!created || !devices[d].owner[pointer])
    return;
  devices[d].attached[pointer] = 1;
  devices[d].cells[pointer] = (long)omp_get_mapped_ptr(address(pointee.start), d);
}

static void holder_directive(int d) {
  int index = below(HOLDERS), pointer = POOL + 2 * index + 1;
  struct holder *h = &world.holders[index];
  struct section whole = {pointer - 1, 2}, pointee = {(int)(h->data - world.pool), POINTEE};
  // LLVM can neither attach a pointer twice nor apply `always` to its struct: see reattachment.c.
  long target = (long)omp_get_mapped_ptr(h->data, d);
  int is_stale = devices[d].attached[pointer] && devices[d].cells[pointer] != target;
  int choice = below(is_legal(d, pointee) && !is_stale ? 9 : 6);
  switch (choice == 1 && devices[d].attached[pointer] ? 4 : choice) {
  case 0: { DIRECTIVE(enter data map(to : h[0 : 1])) model_enter(d, whole, TO); break; }
  case 1: { DIRECTIVE(enter data map(always, to : h[0 : 1])) model_enter(d, whole, TO | ALWAYS); break; }
  case 2: { DIRECTIVE(exit data map(from : h[0 : 1])) model_exit(d, whole, FROM); break; }
  case 3: { DIRECTIVE(exit data map(delete : h[0 : 1])) model_exit(d, whole, DELETE); break; }
  case 4: { DIRECTIVE(update to(h[0 : 1])) model_copy(d, whole, TO); break; }
  case 5: { DIRECTIVE(update from(h[0 : 1])) model_copy(d, whole, FROM); break; }
  case 6: {
    DIRECTIVE(enter data map(to : h->data[0 : POINTEE]))
    model_attach(d, pointer, pointee, model_enter(d, pointee, TO));
    break;
  }
  case 7: {
    DIRECTIVE(enter data map(to : h[0 : 1], h->data[0 : POINTEE]))
    model_attach(d, pointer, pointee, model_enter(d, whole, TO) | model_enter(d, pointee, TO));
    break;
  }
  default: {
    DIRECTIVE(exit data map(from : h[0 : 1], h->data[0 : POINTEE]))
    model_exit(d, pointee, FROM);
    model_exit(d, whole, FROM);
  }
  }
}

static void host_write(struct section s) {
  int index = below(HOLDERS);
  last_action = "a write on the host";
  EACH(i, s) world.pool[i] = host[i] = ++fresh;
  world.holders[index].value = host[POOL + 2 * index] = ++fresh;
}

static void step(int depth) {
  int d = below(DEVICES), choice = below(20);
  struct section s = legal_section(d);
  steps++;
  if (choice < 9)
    standalone_directive(d, s);
  else if (choice < 12)
    region(d, s);
  else if (choice < 16)
    holder_directive(d);
  else if (choice < 17 && depth < MAX_DEPTH)
    data_region(d, s, depth);
  else
    host_write(s);
  agrees_with_the_model(d);
}

static void unmap_everything(int d) {
  for (int i = 0; i < CELLS; i++) {
    long *p = address(i);
    DIRECTIVE(exit data map(delete : p[0 : 1]))
    model_exit(d, (struct section){i, 1}, DELETE);
  }
  agrees_with_the_model(d);
}

int main(void) {
  for (seed = 1; seed <= SEEDS; seed++) {
    state = seed;
    for (int i = 0; i < HOLDERS; i++)
      world.holders[i].data = &world.pool[below(POOL - POINTEE + 1)];
    memcpy(host, &world, sizeof host);
    for (steps = 0; steps < STEPS;)
      step(0);
    for (int d = 0; d < DEVICES; d++)
      unmap_everything(d);
  }
}
