/* offload's device-memory pool. SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Any thread may call any function, except that nothing may overlap offload_pool_destroy. A null
 * pointer is an error unless it is called optional; any other must be valid. Zero every struct
 * before you fill it in: later versions give meaning to the `reserved` fields.
 */

#ifndef OFFLOAD_POOL_H
#define OFFLOAD_POOL_H

/* Generated from the Rust source by cbindgen. */

#include <stdint.h>

/**
 * The result of a call. After a failure, `offload_pool_last_error` has the details.
 */
typedef enum offload_pool_status {
  /**
   * Success.
   */
  OFFLOAD_POOL_OK = 0,
  /**
   * The budget or the backing has no room.
   */
  OFFLOAD_POOL_OUT_OF_MEMORY = 1,
  /**
   * A null pointer, a bad alignment, or an incomplete table.
   */
  OFFLOAD_POOL_INVALID_ARGUMENT = 2,
  /**
   * The address is foreign, or has been freed already. Nothing changed.
   */
  OFFLOAD_POOL_NOT_ALLOCATED = 3,
  /**
   * The address lies inside a block, past its start. Nothing changed.
   */
  OFFLOAD_POOL_INTERIOR_ADDRESS = 4,
  /**
   * A callback failed.
   */
  OFFLOAD_POOL_CALLBACK_FAILED = 5,
  /**
   * A fault in the library.
   */
  OFFLOAD_POOL_INTERNAL_ERROR = 6,
} offload_pool_status;

/**
 * Where a pool's memory lives. The pool only reports it.
 */
typedef enum offload_pool_kind {
  /**
   * On the device.
   */
  OFFLOAD_POOL_DEVICE = 0,
  /**
   * Pinned host memory.
   */
  OFFLOAD_POOL_HOST = 1,
  /**
   * Memory that both use.
   */
  OFFLOAD_POOL_SHARED = 2,
} offload_pool_kind;

/**
 * A pool.
 */
typedef struct offload_pool offload_pool;

/**
 * A piece of memory, or a reserved range of addresses.
 */
typedef struct offload_pool_chunk {
  /**
   * Its first address. Any 64-bit value will do.
   */
  uint64_t address;
  /**
   * Its size in bytes.
   */
  uint64_t size;
  /**
   * A word of your own, such as a buffer handle. Lookups give it back.
   */
  uint64_t handle;
  /**
   * A second such word, meant for the address of a host mapping.
   */
  uint64_t mapping;
} offload_pool_chunk;

/**
 * A block.
 */
typedef struct offload_pool_block {
  /**
   * The address that allocation returned.
   */
  uint64_t base;
  /**
   * The size that was asked for.
   */
  uint64_t size;
  /**
   * The pool's `owner`.
   */
  uint64_t owner;
  /**
   * The pool's `kind`.
   */
  uint32_t kind;
  /**
   * In a snapshot, 1 for a deferred free. Otherwise 0.
   */
  uint32_t pending;
  /**
   * The chunk or range around it. All zeros for a deferred free.
   */
  struct offload_pool_chunk chunk;
  /**
   * Zero.
   */
  uint64_t reserved[4];
} offload_pool_block;

/**
 * A pool's counts. They are exact while no other thread is using the pool.
 */
typedef struct offload_pool_stats {
  /**
   * Requested bytes of the blocks that are allocated.
   */
  uint64_t live_bytes;
  /**
   * How many blocks are allocated.
   */
  uint64_t live_blocks;
  /**
   * Requested bytes of deferred frees.
   */
  uint64_t pending_bytes;
  /**
   * Reserved bytes that are neither live nor pending.
   */
  uint64_t cached_bytes;
  /**
   * Bytes held from the backing.
   */
  uint64_t reserved_bytes;
  /**
   * The most that `live_bytes` has been.
   */
  uint64_t peak_live_bytes;
  /**
   * The most that `reserved_bytes` has been.
   */
  uint64_t peak_reserved_bytes;
  /**
   * The largest free run of reserved bytes.
   */
  uint64_t largest_free_block;
  /**
   * Chunks and extents obtained or given back.
   */
  uint64_t backing_calls;
  /**
   * Zero.
   */
  uint64_t reserved[7];
} offload_pool_stats;

/**
 * Where a pool gets its memory. Set either `allocate` and `free`, or the four calls of virtual
 * memory, whose sizes and addresses are multiples of 2 MiB.
 *
 * A callback returns 0, `OFFLOAD_POOL_OUT_OF_MEMORY` to have the pool make room and ask for less,
 * or any other code to fail. It may run on any thread that calls the pool, beside other callbacks,
 * and with none of the pool's locks held. It must not unwind, and of this pool's functions
 * it may call only those that free or look.
 */
typedef struct offload_pool_backing {
  /**
   * The first argument of every callback.
   */
  void *user;
  /**
   * Obtains `chunk->size` bytes, and fills in the rest of `chunk`. `align` is only a wish.
   */
  int (*allocate)(void *user, struct offload_pool_chunk *chunk, uint64_t align);
  /**
   * Gives a chunk back.
   */
  int (*free)(void *user, const struct offload_pool_chunk *chunk);
  /**
   * Reserves `range->size` bytes of addresses, and fills in the rest of `range`.
   */
  int (*reserve)(void *user, struct offload_pool_chunk *range);
  /**
   * Puts memory behind `extent`, and may set its `handle`.
   */
  int (*map)(void *user, struct offload_pool_chunk *extent);
  /**
   * Gives back the memory of one whole extent.
   */
  int (*unmap)(void *user, const struct offload_pool_chunk *extent);
  /**
   * Gives back a range in which nothing is mapped.
   */
  int (*release)(void *user, const struct offload_pool_chunk *range);
  /**
   * Optional. Reads one of your completion counters, without blocking. With it, the pool
   * reclaims deferred frees by itself before it grows.
   */
  int (*completed)(void *user, uint64_t counter, uint64_t *value);
  /**
   * Optional. Blocks until a counter has reached `value`. With it, the pool waits for deferred
   * frees before it reports that it is out of memory.
   */
  int (*wait)(void *user, uint64_t counter, uint64_t value);
  /**
   * Zero.
   */
  uint64_t reserved[7];
} offload_pool_backing;

/**
 * A pool's settings. All zeros are the defaults.
 */
typedef struct offload_pool_options {
  /**
   * An `offload_pool_kind`, which lookups report.
   */
  uint32_t kind;
  /**
   * Whether `release_threshold` applies. If not, idle memory stays until it is trimmed.
   */
  uint32_t use_release_threshold;
  /**
   * A number that lookups report, such as a device's index.
   */
  uint64_t owner;
  /**
   * The most bytes to hold from the backing, or 0 for no limit.
   */
  uint64_t budget;
  /**
   * The most idle bytes to keep. Past it, a free may call the backing.
   */
  uint64_t release_threshold;
  /**
   * Zero.
   */
  uint64_t reserved[8];
} offload_pool_options;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Frees a block, with the checks of `offload_pool_free`, but keeps its memory from reuse until your
 * counter has reached `value`. `counter` is any number that names one, such as a stream's handle.
 * It runs no callback.
 */
enum offload_pool_status offload_pool_free_after(const struct offload_pool *pool,
                                                 uint64_t address,
                                                 uint64_t counter,
                                                 uint64_t value);

/**
 * Says that `counter` has reached `completed`, which frees the blocks that waited for that.
 */
enum offload_pool_status offload_pool_reclaim(const struct offload_pool *pool,
                                              uint64_t counter,
                                              uint64_t completed);

/**
 * Finds the live block whose requested bytes include `address`. It takes no lock.
 */
enum offload_pool_status offload_pool_lookup(const struct offload_pool *pool,
                                             uint64_t address,
                                             struct offload_pool_block *block);

/**
 * Reads the pool's counts.
 */
enum offload_pool_status offload_pool_get_stats(const struct offload_pool *pool,
                                                struct offload_pool_stats *stats);

/**
 * Names the block that starts at `address` in snapshots and leak reports, with a copy of `label`.
 */
enum offload_pool_status offload_pool_set_label(const struct offload_pool *pool,
                                                uint64_t address,
                                                const char *label);

/**
 * Calls `visit` for every live or deferred block, by address. `label` is null if it has none.
 * `visit` may use the pool.
 */
enum offload_pool_status offload_pool_snapshot(const struct offload_pool *pool,
                                               void (*visit)(void *user,
                                                             const struct offload_pool_block *block,
                                                             const char *label),
                                               void *user);

/**
 * If any block is still live, calls `report` once with a text that lists the largest.
 */
enum offload_pool_status offload_pool_report_leaks(const struct offload_pool *pool,
                                                   void (*report)(void *user, const char *text),
                                                   void *user);

/**
 * Creates a pool. It copies `backing` and the optional `options`, and calls nothing yet.
 */
enum offload_pool_status offload_pool_create(const struct offload_pool_backing *backing,
                                             const struct offload_pool_options *options,
                                             struct offload_pool **pool);

/**
 * Gives all memory back, live and deferred blocks too, so your work must be over. The pool is gone
 * even if a callback fails. Null is accepted.
 */
enum offload_pool_status offload_pool_destroy(struct offload_pool *pool);

/**
 * Allocates `size` bytes at a multiple of `align`, a power of two. Even zero bytes get an address
 * of their own.
 */
enum offload_pool_status offload_pool_allocate(const struct offload_pool *pool,
                                               uint64_t size,
                                               uint64_t align,
                                               uint64_t *address);

/**
 * Frees the block that starts at `address`. A second free is caught until the address is handed
 * out again.
 */
enum offload_pool_status offload_pool_free(const struct offload_pool *pool, uint64_t address);

/**
 * Empties every thread's cache and gives all idle memory back. `released` is optional.
 */
enum offload_pool_status offload_pool_trim(const struct offload_pool *pool, uint64_t *released);

/**
 * Sets `bytes` of mapped memory aside for `offload_pool_allocate_reserved`, or shrinks the reserve
 * towards that as far as its blocks allow.
 */
enum offload_pool_status offload_pool_set_reserve(const struct offload_pool *pool, uint64_t bytes);

/**
 * Allocates from the reserve. It neither runs a callback nor waits for a thread that does, and
 * freeing the block refills the reserve at once.
 */
enum offload_pool_status offload_pool_allocate_reserved(const struct offload_pool *pool,
                                                        uint64_t size,
                                                        uint64_t align,
                                                        uint64_t *address);

/**
 * What this thread's last failed call had to say. The text lasts until its next failure.
 */
const char *offload_pool_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* OFFLOAD_POOL_H */
