#include "server/cache/folder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <filesystem>
#include <fstream>
#include <functional>
#include <vector>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/process.h"
#include "server/cache/seal.h"
#include "server/private_file.h"

namespace tierup::server {
namespace {

constexpr size_t kTagBytes = 8;

struct MachineFile {
  std::chrono::seconds lastUse;
  uint64_t size;
  std::string path;
};

/// This user's, the newest first.
std::vector<MachineFile> machineFilesIn(const std::string& folder) {
  std::string pattern = "cache-";
  for (size_t digit = 0; digit < 2 * kTagBytes; ++digit) {
    pattern += "[0-9a-f]";
  }
  pattern += ".sqlite";
  std::vector<MachineFile> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    const std::filesystem::path& path = entry->path();
    if (struct stat file{}; fnmatch(pattern.c_str(), path.filename().c_str(), 0) == 0 &&
                            lstat(path.c_str(), &file) == 0 && file.st_uid == geteuid()) {
      files.push_back(
          {std::chrono::seconds(file.st_mtime), static_cast<uint64_t>(file.st_size), path});
    }
  }
  std::ranges::sort(files, std::greater(), &MachineFile::lastUse);
  return files;
}

bool isOursAlone(const std::string& folder) try {
  requireNoOtherWriter(folder);
  return true;
} catch (const std::runtime_error&) {
  return false;
}

/// Creates a folder and its parents, private where they are new.
std::error_code createFolder(const std::string& path) {
  const mode_t mask = umask(S_IRWXG | S_IRWXO);
  std::error_code error;
  std::filesystem::create_directories(path, error);
  umask(mask);
  return error;
}

/// Anyone may have made a link or a folder of this name first.
bool isOwnFolder(const std::string& path) {
  struct stat folder{};
  return lstat(path.c_str(), &folder) == 0 && S_ISDIR(folder.st_mode) && folder.st_uid == geteuid();
}

std::string defaultFolder() {
  const std::string xdg = ipc::environmentValue("XDG_CACHE_HOME");
  const std::string home = ipc::environmentValue("HOME");
  std::string path = xdg.starts_with('/') ? xdg + "/tierup" : home + "/.cache/tierup";
  if ((xdg.starts_with('/') || home.starts_with('/')) && !createFolder(path)) {
    if (!isOnNetwork(path)) {
      return path;
    }
    const std::string temporary = ipc::environmentValue("TMPDIR");
    path = (temporary.starts_with('/') ? temporary : "/var/tmp") + "/tierup-cache-" +
           std::to_string(geteuid());
    if (!createFolder(path) && isOwnFolder(path) && !isOnNetwork(path)) {
      return path;
    }
  }
  // A user with no home to write to must still get a compiler.
  return ipc::runtimeFolder() + "/cache";
}

}  // namespace

std::string prepareCacheFolder(const std::string& chosen) {
  const std::string path = chosen.empty() ? defaultFolder() : chosen;
  if (const std::error_code error = createFolder(path)) {
    ipc::throwCannot("create the cache folder " + path, error.value());
  }
  return std::filesystem::absolute(path);
}

bool isOnNetwork(const std::string& folder) {
  constexpr uint32_t kLustre = 0x0bd00bd0;
  constexpr uint32_t kGpfs = 0x47504653;
  constexpr uint32_t kGfs2 = 0x01161970;
  constexpr uint32_t kBeeGfs = 0x19830326;
  // FUSE stands for sshfs, GlusterFS and virtiofs.
  constexpr auto kKinds =
      std::to_array<uint32_t>({NFS_SUPER_MAGIC, SMB_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,
                               AFS_SUPER_MAGIC, AFS_FS_MAGIC, CEPH_SUPER_MAGIC, OCFS2_SUPER_MAGIC,
                               V9FS_MAGIC, FUSE_SUPER_MAGIC, kLustre, kGpfs, kGfs2, kBeeGfs});
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         std::ranges::count(kKinds, static_cast<uint32_t>(system.f_type)) > 0;
}

std::string cacheFileIn(const std::string& folder) {
  if (!isOnNetwork(folder)) {
    return folder + "/cache.sqlite";
  }
  // Machines that were cloned may share either one of these.
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  std::string id;
  std::ifstream("/etc/machine-id") >> id;
  return folder + "/cache-" + toHex(digestOf({name.data(), id}).substr(0, kTagBytes)) + ".sqlite";
}

void removeCacheFile(const std::string& path) {
  for (const char* suffix : kCacheFileSuffixes) {
    unlink((path + suffix).c_str());
  }
}

void tendCacheFolder(const std::string& folder, uint64_t capacity) {
  constexpr std::chrono::minutes kInUseFor{10};
  // The folder's time is the server's, as are the files', whatever this machine's clock says.
  struct stat touched{};
  if (!isOnNetwork(folder) || !isOursAlone(folder) ||
      utimensat(AT_FDCWD, folder.c_str(), nullptr, 0) != 0 || stat(folder.c_str(), &touched) != 0) {
    return;
  }
  utimensat(AT_FDCWD, cacheFileIn(folder).c_str(), nullptr, 0);
  uint64_t unused = 0;
  for (const MachineFile& file : machineFilesIn(folder)) {
    const std::chrono::seconds age = std::chrono::seconds(touched.st_mtime) - file.lastUse;
    if (age < kInUseFor) {
      continue;
    }
    if (age > std::chrono::weeks(1) || unused + file.size > capacity) {
      removeCacheFile(file.path);
    } else {
      unused += file.size;
    }
  }
}

}  // namespace tierup::server
