#include "clients/sdk/relay/host_finder.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "clients/sdk/transport/ipc/fd.h"
#include "clients/sdk/transport/ipc/sdk_note.h"

namespace tierup::relay {
namespace {

constexpr size_t kLongestNotes = 4096;

template <typename Part>
bool readAt(const ipc::Fd& file, uint64_t offset, Part& part) {
  return pread(file.get(), &part, sizeof(part), static_cast<off_t>(offset)) == sizeof(part);
}

bool segmentHasNote(const ipc::Fd& file, const Elf64_Phdr& segment) {
  static constexpr ipc::SdkNote kNote;
  std::string notes(std::min(segment.p_filesz, kLongestNotes), '\0');
  return pread(file.get(), notes.data(), notes.size(), static_cast<off_t>(segment.p_offset)) > 0 &&
         memmem(notes.data(), notes.size(), &kNote, sizeof(kNote)) != nullptr;
}

bool fileHasNote(const std::string& path) {
  // Opening a device may have effects.
  if (struct stat status{}; stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return false;
  }
  const ipc::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  Elf64_Ehdr elf{};
  if (!readAt(file, 0, elf) || std::memcmp(&elf, ELFMAG, SELFMAG) != 0) {
    return false;
  }
  for (size_t i = 0; i < elf.e_phnum; ++i) {
    if (Elf64_Phdr segment{}; readAt(file, elf.e_phoff + (i * sizeof(segment)), segment) &&
                              segment.p_type == PT_NOTE && segmentHasNote(file, segment)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool HostFinder::hostsVm(pid_t process) {
  const std::string folder = "/proc/" + std::to_string(process);
  std::ifstream maps(folder + "/maps");
  for (std::string line; std::getline(maps, line);) {
    const size_t path = line.find('/');
    if (path == std::string::npos || line.find(" r-xp ") > path) {
      continue;
    }
    const auto [known, isNew] = files_.try_emplace(folder + "/root" + line.substr(path));
    known->second = isNew ? fileHasNote(known->first) : known->second;
    if (known->second) {
      return true;
    }
  }
  return false;
}

}  // namespace tierup::relay
