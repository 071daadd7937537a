#include "clients/python/runtime/frame.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <vector>

namespace tierup::python {
namespace {

constexpr int kMostIdle = 32;

std::vector<Segment*>& mapped() {
  static auto* segments = new std::vector<Segment*>;
  return *segments;
}
Segment* idle = nullptr;
int idleCount = 0;

Segment* mapSegment() {
  const int savedErrno = errno;
  auto* area = static_cast<char*>(mmap(nullptr, 2 * Segment::kBytes, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  Segment* segment = nullptr;
  if (area != MAP_FAILED) {
    const size_t before = -reinterpret_cast<uintptr_t>(area) % Segment::kBytes;
    munmap(area, before);
    munmap(area + before + Segment::kBytes, Segment::kBytes - before);
    segment = mapped().emplace_back(new (area + before) Segment);
  }
  errno = savedErrno;
  return segment;
}

}  // namespace

Segment* Segment::acquire() {
  Segment* segment = idle;
  if (segment != nullptr) {
    idle = segment->nextIdle;
    --idleCount;
  } else {
    segment = mapSegment();
  }
  if (segment != nullptr) {
    segment->stackLimit = tierup_stack_limit();
  }
  return segment;
}

void Segment::release() {
  top = borrowed = nullptr;
  if (idleCount < kMostIdle) {
    nextIdle = std::exchange(idle, this);
    ++idleCount;
  } else {
    std::erase(mapped(), this);
    munmap(this, kBytes);
  }
}

void Segment::forEachFrame(const std::function<void(Frame*)>& visit) {
  for (const Segment* segment : mapped()) {
    for (Frame* frame = segment->top; frame != nullptr; frame = frame->caller) {
      visit(frame);
    }
  }
}

}  // namespace tierup::python
