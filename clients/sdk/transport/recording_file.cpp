#include "clients/sdk/transport/recording_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/sdk/transport/guest_file.h"
#include "clients/sdk/transport/own_descriptors.h"

namespace tierup::sdk {
namespace {

constexpr int kOpenFlags = O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

}  // namespace

RecordingFile::RecordingFile(std::string path) : path_(std::move(path)) {
  withOwnDescriptors([&] { create(); });
}

void RecordingFile::create() {
  // It holds source. A file that was there before loses its mode with its content.
  constexpr mode_t kPrivate = S_IRUSR | S_IWUSR;
  const ipc::Fd file(open(path_.c_str(), O_RDWR | O_CREAT | kOpenFlags, kPrivate));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) {
    throw std::runtime_error(ipc::describeError(errno));
  }
  if (!S_ISREG(status.st_mode)) {
    // A pipe could stall the VM, or raise SIGPIPE.
    throw std::runtime_error("it is not a regular file");
  }
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw std::runtime_error("another VM is recording to it");
  }
  pin_ = {ipc::pageSize(), PROT_NONE, MAP_PRIVATE, file.get()};
  if (!pin_ || fchmod(file.get(), kPrivate) != 0 || ftruncate(file.get(), 0) != 0) {
    throw std::runtime_error(ipc::describeError(errno));
  }
  device_ = status.st_dev;
  inode_ = status.st_ino;
}

ipc::Fd RecordingFile::reopen(int flags) const {
  ipc::Fd file(open(path_.c_str(), flags | kOpenFlags));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) {
    return {};
  }
  if (status.st_dev != device_ || status.st_ino != inode_) {
    errno = ESTALE;
    return {};
  }
  return file;
}

off_t RecordingFile::append(std::string_view bytes) const {
  off_t end = -1;
  callWithOwnDescriptors([&] {
    if (const ipc::Fd file = reopen(O_WRONLY | O_APPEND); file && writeQuietly(file.get(), bytes)) {
      end = lseek(file.get(), 0, SEEK_CUR);
    }
  });
  return end;
}

std::string RecordingFile::read(off_t offset, size_t size) const {
  std::string bytes(size, '\0');
  withOwnDescriptors([&] {
    if (pread(reopen(O_RDONLY).get(), bytes.data(), size, offset) != std::ssize(bytes)) {
      throw std::runtime_error("cannot read the start of it from " + path_);
    }
  });
  return bytes;
}

}  // namespace tierup::sdk
