// Random sequences of real directives on several threads, checked after every step against a model.
// Sections of one small pool collide all the time, so they nest, abut and are mapped anew.
#include "mapping_model.h"
#include <pthread.h>

enum { THREADS = 3, SEEDS = 9, STEPS = 25000, MAX_DEPTH = 3, PAGE = 4096 };

#pragma omp declare mapper(deep : struct holder h) map(h.value, h.data, h.data[0 : POINTEE])

static _Thread_local long fresh;
static _Thread_local uint64_t state;
// All threads map it, and none writes it.
static long common[8] = {1, 2, 3, 4, 5, 6, 7, 8};

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define DIRECTIVE(...)        \
  last_action = #__VA_ARGS__; \
  PRAGMA(omp target __VA_ARGS__ device(d))

static int below(int bound) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (int)((state >> 33) % bound);
}

static struct section legal_section(int d) {
  struct section s = cells(below(POOL), 1 + below(8));
  while (s.start + s.length > POOL || !is_legal(d, s))
    s.length--;
  s.base = below(2) ? s.start : below(POOL);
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
  long *p = address(s.base);
  int n = s.length, k = s.start - s.base;
  // clang takes no stand-alone directive as the body of a label, hence the braces.
  switch (below(11)) {
  case 0: { DIRECTIVE(enter data map(to : p[k : n])) model_enter(d, s, TO); break; }
  case 1: { DIRECTIVE(enter data map(always, to : p[k : n])) model_enter(d, s, TO | ALWAYS); break; }
  case 2: { DIRECTIVE(enter data map(alloc : p[k : n])) if (model_enter(d, s, 0)) define(d, s); break; }
  case 3:
  case 4: { DIRECTIVE(exit data map(from : p[k : n])) model_exit(d, s, FROM); break; }
  case 5: { DIRECTIVE(exit data map(always, from : p[k : n])) model_exit(d, s, FROM | ALWAYS); break; }
  case 6: { DIRECTIVE(exit data map(release : p[k : n])) model_exit(d, s, 0); break; }
  case 7: { DIRECTIVE(exit data map(delete : p[k : n])) model_exit(d, s, DELETE); break; }
  case 8: { DIRECTIVE(update to(p[k : n])) model_copy(d, s, TO); break; }
  default: { DIRECTIVE(update from(p[k : n])) model_copy(d, s, FROM); break; }
  }
}

static void region(int d, struct section s) {
  static const int types[] = {TO | FROM, TO, TO | FROM | ALWAYS, FROM};
  long *p = address(s.base), sum = 0, expected = 0, stamp = fresh + 1;
  int n = s.length, k = s.start - s.base, type = types[below(4)];
  fresh += n;
#define REGION(...)                                          \
  DIRECTIVE(map(__VA_ARGS__ : p[k : n]) map(tofrom : sum))   \
  for (int i = 0; i < n; i++) {                              \
    sum += type & TO ? p[k + i] : 0;                         \
    p[k + i] = stamp + i;                                    \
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
      model_exit(d, cells(i, 1), DELETE);
    }
  model_exit(d, s, type);
  last_action = "the end of a data region";
}

static void data_region(int d, struct section s, int depth) {
  long *p = address(s.base);
  int k = s.start - s.base;
  if (below(2)) {
    DIRECTIVE(data map(ompx_hold, tofrom : p[k : s.length]))
    inside_data_region(d, s, TO | FROM | HOLD, depth);
  } else {
    DIRECTIVE(data map(tofrom : p[k : s.length]))
    inside_data_region(d, s, TO | FROM, depth);
  }
}

static void pointer_in_region(int d) {
  int cell = below(POOL);
  long *p = address(cell);
  uintptr_t seen = 0;
  DIRECTIVE(map(from : seen))
  seen = (uintptr_t)p;
  // LLVM looks only at the two nearest mappings, and leaves out a base that lies above one.
  AGREE(may_match(d, cell, (long *)seen) || (on_llvm && !devices[d].owner[cell]));
}

static void region_on_common_data(int d) {
  long sum = 0;
  DIRECTIVE(map(to : common) map(tofrom : sum))
  for (int i = 0; i < 8; i++)
    sum += common[i];
  AGREE(sum == 36);
}

// A pointer is attached when it and its pointee are both present and the construct created either.
static void holder_directive(int d) {
  int index = below(HOLDERS), pointer = POOL + 2 * index + 1;
  struct holder *h = &world->holders[index];
  struct section whole = cells(pointer - 1, 2), pointee = cells(cell_of(h->data), POINTEE);
  // LLVM can neither attach a pointer twice nor apply `always` to its struct: see reattachment.c.
  int is_attached = on_llvm && devices[d].attached[pointer];
  int is_stale = is_attached && devices[d].cells[pointer] != (long)omp_get_mapped_ptr(h->data, d);
  // The model has clang 22's entries for `h->data[...]`. Those of 21 map the pointer too.
  int choice = below(__clang_major__ > 21 && is_legal(d, pointee) && !is_stale ? 9 : 6), created = 0;
  switch (choice == 1 && is_attached ? 4 : choice) {
  case 0: { DIRECTIVE(enter data map(to : h[0 : 1])) model_enter(d, whole, TO); break; }
  case 1: { DIRECTIVE(enter data map(always, to : h[0 : 1])) model_enter(d, whole, TO | ALWAYS); break; }
  case 2: { DIRECTIVE(exit data map(from : h[0 : 1])) model_exit(d, whole, FROM); break; }
  case 3: { DIRECTIVE(exit data map(delete : h[0 : 1])) model_exit(d, whole, DELETE); break; }
  case 4: { DIRECTIVE(update to(h[0 : 1])) model_copy(d, whole, TO); break; }
  case 5: { DIRECTIVE(update from(h[0 : 1])) model_copy(d, whole, FROM); break; }
  case 6: { DIRECTIVE(enter data map(to : h->data[0 : POINTEE])) created = model_enter(d, pointee, TO); break; }
  case 7: {
    DIRECTIVE(enter data map(to : h[0 : 1], h->data[0 : POINTEE]))
    created = model_enter(d, whole, TO) | model_enter(d, pointee, TO);
    break;
  }
  default: {
    DIRECTIVE(exit data map(from : h[0 : 1], h->data[0 : POINTEE]))
    model_exit(d, pointee, FROM);
    model_exit(d, whole, FROM);
  }
  }
  if (created)
    model_attach(d, pointer, counterpart(d, pointee.start, pointee.start));
}

// A mapper attaches on every entry. `present` asks only for the struct.
static void mapper_directive(int d) {
  int index = below(HOLDERS), pointer = POOL + 2 * index + 1, type = 0;
  struct holder *h = &world->holders[index];
  struct section whole = cells(pointer - 1, 2), pointee = cells(cell_of(h->data), POINTEE);
  if (!is_legal(d, pointee))
    return;
  int choice = below(devices[d].owner[pointer] ? 7 : 5);
  switch (choice) {
  case 0: { DIRECTIVE(enter data map(mapper(deep), to : h[0 : 1])) type = TO; break; }
  case 1: { DIRECTIVE(enter data map(always, mapper(deep), to : h[0 : 1])) type = TO | ALWAYS; break; }
  case 2: { DIRECTIVE(exit data map(mapper(deep), from : h[0 : 1])) type = FROM; break; }
  case 3: { DIRECTIVE(exit data map(mapper(deep), delete : h[0 : 1])) type = DELETE; break; }
  case 4: { DIRECTIVE(update from(mapper(deep) : h[0 : 1])) type = FROM; break; }
  case 5: { DIRECTIVE(enter data map(present, mapper(deep), to : h[0 : 1])) type = TO; break; }
  default: { DIRECTIVE(update to(present, mapper(deep) : h[0 : 1])) type = TO; break; }
  }
  if (choice == 4 || choice == 6) {
    model_copy(d, whole, type);
    model_copy(d, pointee, type);
  } else if (type & TO) {
    model_enter(d, whole, type);
    model_enter(d, pointee, type);
    model_attach(d, pointer, counterpart(d, pointee.start, pointee.start));
  } else {
    model_exit(d, whole, type);
    model_exit(d, pointee, type);
  }
}

typedef void entry_point(void *, int64_t, int32_t, void **, void **, int64_t *, int64_t *, void **, void **);
entry_point __tgt_target_data_begin_mapper, __tgt_target_data_end_mapper;

// The entries that flang gives for `a(k+1:k+n)` and for a member of its last element, with `a` allocatable.
static void descriptor_directive(int d) {
  const int64_t MEMBER = 1LL << 48, POINTER_AND_OBJECT = 0x10;
  struct descriptor *a = &world->descriptor;
  int k = a->data ? below(POINTEE) : 0, n = a->data ? 1 + below(POINTEE - k) : 0;
  int first = a->data ? cell_of(a->data) : 0, type = (int[]){TO, TO, FROM, DELETE}[below(4)];
  struct section whole = cells(DESCRIPTOR, 3), array = {first + k, n, first};
  if (!is_legal(d, array))
    return;
  long *begin = a->data ? a->data + k : NULL, *member = a->data ? begin + n - 1 : NULL;
  int64_t of_bounds = type == TO ? TO | ALWAYS : type & DELETE;
  void *bases[] = {a, a, a, a, a}, *begins[] = {a, a->bounds, a, begin, member};
  int64_t sizes[] = {sizeof *a, sizeof a->bounds, 8, 8 * n, 8};
  int64_t types[] = {0, MEMBER | of_bounds, MEMBER | type, MEMBER | POINTER_AND_OBJECT | type, MEMBER | type};
  entry_point *call = type == TO ? __tgt_target_data_begin_mapper : __tgt_target_data_end_mapper;
  last_action = "a directive on a descriptor";
  call(NULL, d, a->data ? 5 : 4, bases, begins, sizes, types, NULL, NULL);

  if (type == TO) {
    model_enter(d, whole, 0);
    model_copy(d, cells(DESCRIPTOR + 1, 2), TO);
    if (a->data)
      model_enter(d, array, TO);
    model_attach(d, DESCRIPTOR, a->data ? counterpart(d, first, array.start) : NULL);
  } else {
    model_exit(d, cells(DESCRIPTOR, 1), type);
    if (a->data)
      model_exit(d, array, type);
  }
}

static long *new_pointee(void) { return &world->pool[below(POOL - POINTEE + 1)]; }

static void host_write(struct section s) {
  struct holder *h = &world->holders[below(HOLDERS)];
  last_action = "a write on the host";
  EACH(i, s) world->pool[i] = ++fresh;
  h->value = ++fresh;
  world->descriptor.bounds[below(2)] = ++fresh;
  if (!on_llvm && below(4) == 0) {
    h->data = new_pointee();
    world->descriptor.data = below(4) ? new_pointee() : NULL;
  }
  memcpy(host, world, sizeof host);
}

static void step(int depth) {
  int d = below(DEVICES), choice = below(28);
  struct section s = legal_section(d);
  steps++;
  if (choice < 9)
    standalone_directive(d, s);
  else if (choice < 12)
    region(d, s);
  else if (choice < 16)
    holder_directive(d);
  else if (choice < 18)
    pointer_in_region(d);
  else if (choice < 19)
    region_on_common_data(d);
  else if (choice < 20 && depth < MAX_DEPTH)
    data_region(d, s, depth);
  else if (choice < 22 && !on_llvm)
    mapper_directive(d);
  else if (choice < 25 && !on_llvm)
    descriptor_directive(d);
  else
    host_write(s);
  agrees_with_the_model(d);
}

static void unmap_everything(int d) {
  for (int i = 0; i < CELLS; i++) {
    long *p = address(i);
    DIRECTIVE(exit data map(delete : p[0 : 1]))
    model_exit(d, cells(i, 1), DELETE);
  }
  agrees_with_the_model(d);
}

static void *run_seeds(void *first) {
  char *pages = aligned_alloc(PAGE, 2 * PAGE);
  for (seed = (int)(intptr_t)first; seed <= SEEDS; seed += THREADS) {
    state = seed;
    // The world straddles the start of a page, so that its cells have many alignments.
    world = memset(pages + PAGE - sizeof(long) * below(CELLS), 0, sizeof *world);
    for (int i = 0; i < HOLDERS; i++)
      world->holders[i].data = new_pointee();
    memcpy(host, world, sizeof host);
    for (steps = 0; steps < STEPS;)
      step(0);
    for (int d = 0; d < DEVICES; d++)
      unmap_everything(d);
  }
  free(pages);
  return NULL;
}

int main(void) {
  on_llvm = getenv("ON_LLVM") != NULL;
  CHECK(omp_get_num_devices() >= DEVICES);
  pthread_t threads[THREADS];
  for (intptr_t i = 0; i < THREADS; i++)
    CHECK(pthread_create(&threads[i], NULL, run_seeds, (void *)(i + 1)) == 0);
  for (int i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
  for (int d = 0; d < DEVICES; d++)
    CHECK(!omp_target_is_present(common, d));
}
