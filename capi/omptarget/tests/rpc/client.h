// A client of LLVM's RPC ports, for the calls of its C library, which no package here has for GPUs.
// The lanes of a warp that reach a call together share a port. LLVM's server checks this client too.
#ifndef CLIENT_H
#define CLIENT_H

#include "../programs/check.h"

typedef unsigned long long Word;

enum {
  NO_OP = 0x63000000, EXIT, WRITE_TO_OUTPUT, WRITE_TO_ERROR, WRITE, WRITE_LINE, READ, READ_LINE, OPEN, CLOSE,
  MALLOC, FREE, HOST_CALL, ABORT, IS_AT_END, HAS_ERROR, CLEAR_ERROR, SEEK, TELL, FLUSH, UNGET,
  PRINT_TO_OUTPUT, PRINT_TO_ERROR, PRINT, PACKED_TO_OUTPUT, PACKED_TO_ERROR, PACKED, REMOVE, RENAME, SYSTEM,
};

#pragma omp begin declare target

typedef struct { Word mask; unsigned opcode; } Header;
typedef struct { Word words[8]; } Packet;

typedef struct {
  unsigned port_count;
#if __clang_major__ >= 23
  void *doorbell;
#endif
  unsigned *inbox, *outbox;
  Header *headers;
  Packet *packets;
  unsigned locks[__clang_major__ >= 23 ? 512 : 128];
} Client;

typedef struct {
  unsigned mask, index, own_word;
  int has_read;
} Port;

#ifdef __NVPTX__
extern Client __llvm_rpc_client;
#define CLIENT __llvm_rpc_client
#define LANE __nvvm_read_ptx_sreg_laneid()
#define ACTIVE_LANES __nvvm_activemask()
#define ANY(mask, vote) __nvvm_vote_any_sync(mask, vote)
#define FROM_FIRST_LANE(mask, value) __nvvm_shfl_sync_idx_i32(mask, value, __builtin_ctz(mask), 31)
#define MEET(mask) __nvvm_bar_warp_sync(mask)
#else
// The host compiles the regions too, but never runs them.
#define CLIENT (*(Client *)calloc(1, sizeof(Client)))
#define LANE 0
#define ACTIVE_LANES 1
#define ANY(mask, vote) (vote)
#define FROM_FIRST_LANE(mask, value) (value)
#define MEET(mask) (void)(mask)
#endif

// The calls are kept apart, since a kernel with all of them inlined takes long to assemble.
#define ROUTINE __attribute__((noinline, unused)) static

ROUTINE int is_first(unsigned mask) { return LANE == __builtin_ctz(mask); }

// Locks a port that the server is done with.
ROUTINE unsigned take_a_port(void) {
  for (unsigned index = 0;; index = (index + 1) % CLIENT.port_count) {
    unsigned *locks = &CLIENT.locks[index / 32], bit = 1u << index % 32;
    if (__atomic_fetch_or(locks, bit, __ATOMIC_ACQUIRE) & bit) continue;
    if (__atomic_load_n(&CLIENT.inbox[index], __ATOMIC_ACQUIRE) == __atomic_load_n(&CLIENT.outbox[index], __ATOMIC_RELAXED))
      return index;
    __atomic_fetch_and(locks, ~bit, __ATOMIC_RELEASE);
  }
}

ROUTINE Port open_port(unsigned opcode) {
  Port port = {ACTIVE_LANES};
  if (is_first(port.mask)) {
    port.index = take_a_port();
    port.own_word = __atomic_load_n(&CLIENT.outbox[port.index], __ATOMIC_RELAXED);
    CLIENT.headers[port.index] = (Header){port.mask, opcode};
  }
  MEET(port.mask);
  port.index = FROM_FIRST_LANE(port.mask, port.index);
  port.own_word = FROM_FIRST_LANE(port.mask, port.own_word);
  return port;
}

ROUTINE void close_port(Port *port) {
  MEET(port->mask);
  if (is_first(port->mask)) __atomic_fetch_and(&CLIENT.locks[port->index / 32], ~(1u << port->index % 32), __ATOMIC_RELEASE);
  MEET(port->mask);
}

ROUTINE void hand_over(Port *port) {
  port->own_word ^= 1, port->has_read = 0;
  MEET(port->mask);
  if (is_first(port->mask)) __atomic_store_n(&CLIENT.outbox[port->index], port->own_word, __ATOMIC_RELEASE);
}

// Waits until the device owns the packets, and gives this lane's.
ROUTINE Packet *own_packet(Port *port) {
  while (is_first(port->mask) && __atomic_load_n(&CLIENT.inbox[port->index], __ATOMIC_ACQUIRE) != port->own_word) {}
  MEET(port->mask);
  return &CLIENT.packets[32 * port->index + LANE];
}

ROUTINE void send(Port *port, Word first, Word second, Word third) {
  *own_packet(port) = (Packet){{first, second, third}};
  hand_over(port);
}

ROUTINE Packet *receive(Port *port) {
  if (port->has_read) hand_over(port);
  port->has_read = 1;
  return own_packet(port);
}

// A byte string is its length and 56 bytes, and then 64 bytes a packet.
ROUTINE void send_bytes(Port *port, const void *bytes, Word size) {
  for (Word done = 0, skipped = 8; skipped || ANY(port->mask, done < size); skipped = 0) {
    Packet *packet = own_packet(port);
    packet->words[0] = size;
    for (Word at = skipped; at < 64 && done < size; at++) ((char *)packet)[at] = ((const char *)bytes)[done++];
    hand_over(port);
  }
}

ROUTINE Word receive_bytes(Port *port, void *bytes) {
  Word size = 0;
  for (Word done = 0, skipped = 8; skipped || ANY(port->mask, done < size); skipped = 0) {
    Packet *packet = receive(port);
    if (skipped) size = packet->words[0];
    for (Word at = skipped; at < 64 && done < size; at++) ((char *)bytes)[done++] = ((char *)packet)[at];
  }
  return size;
}

ROUTINE Word size_of_text(const char *text) {
  Word size = 0;
  while (text && ((const volatile char *)text)[size++]) {}
  return size;
}

// Reads the result, and closes the port.
ROUTINE Word finish(Port *port) {
  Word result = receive(port)->words[0];
  close_port(port);
  return result;
}

// A call of one packet each way.
ROUTINE Word ask(unsigned opcode, Word first, Word second, Word third) {
  Port port = open_port(opcode);
  send(&port, first, second, third);
  return finish(&port);
}

// A call of one packet, with no reply.
ROUTINE void tell(unsigned opcode, Word word) {
  Port port = open_port(opcode);
  send(&port, word, 0, 0);
  close_port(&port);
}

// A call that takes one or two names. `second` is null for one.
ROUTINE Word use_names(unsigned opcode, const char *first, const char *second) {
  Port port = open_port(opcode);
  send_bytes(&port, first, size_of_text(first));
  if (opcode == OPEN) send(&port, second[0] | second[1] << 8, 0, 0);
  if (opcode == RENAME) send_bytes(&port, second, size_of_text(second));
  return finish(&port);
}

ROUTINE Word write_bytes(unsigned opcode, Word file, const void *bytes, Word size) {
  Port port = open_port(opcode);
  if (opcode == WRITE) send(&port, file, 0, 0);
  send_bytes(&port, bytes, size);
  return finish(&port);
}

ROUTINE Word read_bytes(unsigned opcode, Word file, void *bytes, Word room) {
  Port port = open_port(opcode);
  send(&port, room, file, 0);
  Word size = receive_bytes(&port, bytes);
  if (opcode == READ) return finish(&port);
  close_port(&port);
  return size;
}

// `arguments` are laid out as the opcode says.
ROUTINE int print(unsigned opcode, Word file, const char *format, const void *arguments) {
  Port port = open_port(opcode);
  if (opcode == PRINT || opcode == PACKED) send(&port, file, 0, 0);
  send_bytes(&port, format, size_of_text(format));
  send_bytes(&port, arguments, receive(&port)->words[0]);
  for (;;) {
    Packet reply = *receive(&port);
    const char *wanted = (const char *)reply.words[1];
    if (!ANY(port.mask, wanted != 0)) return close_port(&port), reply.words[0];
    send_bytes(&port, wanted, size_of_text(wanted));
  }
}

#pragma omp end declare target
#endif
