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
   * A callback or the driver failed.
   */
  OFFLOAD_POOL_CALLBACK_FAILED = 5,
  /**
   * A fault in the library.
   */
  OFFLOAD_POOL_INTERNAL_ERROR = 6,
  /**
   * The driver or the device is missing, or lacks virtual memory, or a pool of chunks was told to sleep.
   */
  OFFLOAD_POOL_UNAVAILABLE = 7,
  /**
   * The pool is asleep.
   */
  OFFLOAD_POOL_ASLEEP = 8,
  /**
   * The pool cannot sleep, since deferred frees are pending and it has no `wait` callback.
   */
  OFFLOAD_POOL_PENDING_FREES = 9,
} offload_pool_status;

/**
 * What becomes of the bytes in live blocks while a pool sleeps.
 */
typedef enum offload_pool_contents {
  /**
   * They are unspecified after the pool wakes.
   */
  OFFLOAD_POOL_DISCARD = 0,
  /**
   * They are copied to the host's memory, and back when the pool wakes.
   */
  OFFLOAD_POOL_SAVE = 1,
} offload_pool_contents;

/**
 * How a CUDA or HIP pool gets its memory from the driver.
 */
typedef enum offload_pool_gpu_memory {
  /**
   * Virtual memory on CUDA devices that have it, and otherwise chunks.
   */
  OFFLOAD_POOL_GPU_AUTOMATIC = 0,
  /**
   * Virtual memory, which wastes less and can sleep. Only this device can reach it.
   */
  OFFLOAD_POOL_GPU_VIRTUAL = 1,
  /**
   * Plain allocations, which peers and other processes can be given access to.
   */
  OFFLOAD_POOL_GPU_CHUNKS = 2,
} offload_pool_gpu_memory;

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
 * A stream and a position in it: a value of one of your counters.
 */
typedef struct offload_pool_sync_point {
  /**
   * Any number that names the counter. In a CUDA or HIP pool, a stream's handle.
   */
  uint64_t counter;
  /**
   * The value that the counter has when the work is over. A CUDA or HIP pool ignores it.
   */
  uint64_t value;
} offload_pool_sync_point;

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
   * frees before it reports that it is out of memory, and before it sleeps.
   */
  int (*wait)(void *user, uint64_t counter, uint64_t value);
  /**
   * Optional. Copies `size` bytes at `address` to `copy`, for `OFFLOAD_POOL_SAVE`, which
   * fails with `OFFLOAD_POOL_CALLBACK_FAILED` without it.
   */
  int (*save)(void *user, uint64_t address, uint64_t size, void *copy);
  /**
   * Needed with `save`. Copies the bytes back, and returns once they have arrived.
   */
  int (*restore)(void *user, uint64_t address, uint64_t size, const void *copy);
  /**
   * Zero.
   */
  uint64_t reserved[5];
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
   * For a CUDA or HIP pool, an `offload_pool_gpu_memory`.
   */
  uint64_t gpu_memory;
  /**
   * Zero.
   */
  uint64_t reserved[7];
} offload_pool_options;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Frees a block, with the checks of `offload_pool_free`, but keeps its memory from other streams
 * until your counter has reached `value`. `counter` is any number that names one. It runs no callback.
 *
 * In a CUDA or HIP pool, `counter` is a stream's handle and `value` is ignored: the free waits for
 * that stream's work so far. The stream must not be capturing a graph.
 */
enum offload_pool_status offload_pool_free_after(const struct offload_pool *pool,
                                                 uint64_t address,
                                                 uint64_t counter,
                                                 uint64_t value);

/**
 * Like `offload_pool_free_after`, for a block that `count` streams use. One of them can have its
 * memory again once the others have passed their points. With no points, it is `offload_pool_free`.
 */
enum offload_pool_status offload_pool_free_after_all(const struct offload_pool *pool,
                                                     uint64_t address,
                                                     const struct offload_pool_sync_point *points,
                                                     uint32_t count);

/**
 * Like `offload_pool_allocate`, for work on the stream of `counter`. It may take memory whose free
 * waits for that counter alone, so order any other use after the stream's work so far.
 */
enum offload_pool_status offload_pool_allocate_on(const struct offload_pool *pool,
                                                  uint64_t size,
                                                  uint64_t align,
                                                  uint64_t counter,
                                                  uint64_t *address);

/**
 * Says that `counter` has reached `completed`, which ends the frees that waited for that. A CUDA
 * or HIP pool ignores both, and polls its streams.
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
 * Creates a pool on your own callbacks. It copies `backing` and the optional `options`, and calls nothing yet.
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
 * Creates a pool whose addresses are pointers of this process, with huge pages where the system
 * allows. `options` is optional.
 */
enum offload_pool_status offload_pool_create_host(const struct offload_pool_options *options,
                                                  struct offload_pool **pool);

/**
 * Creates a pool in the primary context of the CUDA device with this ordinal, and loads the driver.
 * `options` is optional. A stream's handle is its counter, and the library keeps the events. Let a
 * stream's work finish before you destroy the stream, since a new one may get its handle.
 */
enum offload_pool_status offload_pool_create_cuda(uint32_t device,
                                                  const struct offload_pool_options *options,
                                                  struct offload_pool **pool);

/**
 * Like `offload_pool_create_cuda`, on a HIP device.
 */
enum offload_pool_status offload_pool_create_hip(uint32_t device,
                                                 const struct offload_pool_options *options,
                                                 struct offload_pool **pool);

/**
 * Gives back all memory of a pool on virtual memory. `contents` is an `offload_pool_contents`.
 *
 * Live blocks keep their addresses, but your work on them must be over, and nothing may touch them
 * until `offload_pool_wake`. Meanwhile lookups and frees work, and allocations fail with
 * `OFFLOAD_POOL_ASLEEP`. Deferred frees are waited for first. If `unmap` fails, that is reported
 * and the pool sleeps all the same; after any other failure it is awake and untouched.
 */
enum offload_pool_status offload_pool_sleep(const struct offload_pool *pool, uint32_t contents);

/**
 * Maps memory behind the live blocks again, and restores their contents if those were saved. After
 * a failure the pool is still asleep and has lost nothing, so it can be woken later.
 */
enum offload_pool_status offload_pool_wake(const struct offload_pool *pool);

/**
 * What this thread's last failed call had to say. The text lasts until its next failure.
 */
const char *offload_pool_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* OFFLOAD_POOL_H */
