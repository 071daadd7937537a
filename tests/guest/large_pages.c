/* For LD_PRELOAD: the program's own calls meet a kernel with 64 KiB pages, as some on AArch64 are.
 * The C library's inner calls do not come here. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uintptr_t kPage = 65536;

static uintptr_t roundUp(uintptr_t size) { return (size + kPage - 1) & -kPage; }

/* The kernel would give EINVAL, which a client may put up with. */
static uintptr_t aligned(const void* address) {
  if ((uintptr_t)address % kPage != 0) {
    abort();
  }
  return (uintptr_t)address;
}

/* A free range, for a mapping that may go anywhere. */
static uintptr_t reserve(size_t size) {
  const uintptr_t room =
      syscall(SYS_mmap, NULL, size + kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
  const uintptr_t start = roundUp(room);
  syscall(SYS_munmap, room, start - room);
  syscall(SYS_munmap, start + size, room + kPage - start);
  return start;
}

int getpagesize(void) { return (int)kPage; }

void* mmap(void* addr, size_t len, int prot, int flags, int fd, off_t offset) {
  const size_t size = roundUp(len);
  return (void*)syscall(SYS_mmap, addr != NULL ? aligned(addr) : reserve(size), size, prot,
                        flags | (addr != NULL ? 0 : MAP_FIXED), fd, offset);
}

// NOLINTNEXTLINE(readability-identifier-naming): the header's names
void* mremap(void* addr, size_t old_len, size_t new_len, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const uintptr_t to =
      (flags & MREMAP_FIXED) != 0 ? aligned(va_arg(rest, void*)) : reserve(roundUp(new_len));
  va_end(rest);
  return (void*)syscall(SYS_mremap, aligned(addr), roundUp(old_len), roundUp(new_len),
                        flags | MREMAP_FIXED, to);
}

int munmap(void* addr, size_t len) { return (int)syscall(SYS_munmap, aligned(addr), roundUp(len)); }

int mprotect(void* addr, size_t len, int prot) {
  return (int)syscall(SYS_mprotect, aligned(addr), roundUp(len), prot);
}

int madvise(void* addr, size_t len, int advice) {
  return (int)syscall(SYS_madvise, aligned(addr), roundUp(len), advice);
}
