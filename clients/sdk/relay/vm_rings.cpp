#include "clients/sdk/relay/vm_rings.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

namespace tierup::relay {
namespace {

/// Gives the size, which can then no longer shrink and cause SIGBUS.
size_t sealAndMeasure(const ipc::Fd& memory) {
  struct statfs system{};
  struct stat file{};
  if (fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0 ||
      fstatfs(memory.get(), &system) != 0 || system.f_type != TMPFS_MAGIC ||
      fstat(memory.get(), &file) != 0 || std::cmp_less(file.st_size, VmRings::kSmallest) ||
      std::cmp_greater(file.st_size, VmRings::kLargest)) {
    throw std::runtime_error("the VM sent no usable memory");
  }
  return file.st_size;
}

}  // namespace

VmRings::VmRings(ipc::Fd memory) {
  const size_t size = sealAndMeasure(memory);
  if (flock(memory.get(), LOCK_EX | LOCK_NB) == 0) {
    const std::string path = "/proc/self/fd/" + std::to_string(memory.get());
    lockProbe_ = ipc::Fd(open(path.c_str(), O_RDWR | O_CLOEXEC));
  }
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  ipc::Mapping room(ipc::pageSize() + size, kAccess, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  ipc::Mapping shared;
  if (room) {
    shared = {size, kAccess, MAP_SHARED | MAP_FIXED, (lockProbe_ ? lockProbe_ : memory).get(),
              room.data() + ipc::pageSize()};
  }
  if (!shared) {
    ipc::throwCannot("map a VM's memory");
  }
  privatePage_ = ipc::Mapping::adopt(room.release(), ipc::pageSize());
  attach(Side::Relay, std::move(shared), size);
}

void VmRings::checkMapping() {
  if (lockProbe_ && flock(lockProbe_.get(), LOCK_SH | LOCK_NB) == 0) {
    notePeerGone();
  }
}

}  // namespace tierup::relay
