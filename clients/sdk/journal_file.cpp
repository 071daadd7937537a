#include "clients/sdk/journal_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>
#include <set>

#include "clients/sdk/settings.h"
#include "clients/sdk/transport/own_descriptors.h"
#include "clients/sdk/transport/process_lock.h"
#include "clients/sdk/transport/thread_state.h"

namespace tierup::sdk {
namespace {

using protozero::pbf_writer;

constexpr size_t kLongestFile = size_t{4} << 20U;
/// Of one exit. A program may make up the names in them without end.
constexpr size_t kMostCauses = 16;

/// Empty unless it is a regular file of a sensible size.
std::string readSource(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      static_cast<size_t>(status.st_size) > kLongestFile) {
    return {};
  }
  std::string text(status.st_size, '\0');
  ssize_t size = 0;
  callWithOwnDescriptors([&] {
    const ipc::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    size = read(file.get(), text.data(), text.size());
  });
  text.resize(std::max<ssize_t>(size, 0));
  return text;
}

/// Never destroyed: a VM may be closed by another exit handler.
std::set<JournalFile*>& openFiles() {
  static auto* instance = new std::set<JournalFile*>;
  return *instance;
}

}  // namespace

void ExitRuns::write(pbf_writer& out, uint64_t count) const {
  out.add_uint64(1, request);
  out.add_uint32(2, exit);
  out.add_uint64(3, count);
  out.add_uint32(8, reason);
  out.add_bytes(9, cause);
}

JournalFile::JournalFile() {
  if (!recording_.error().empty()) {
    warn(recording_.error());
  }
  if (isOpen()) {
    [[maybe_unused]] static const int kRegistered = std::atexit(finishAll);
    const std::scoped_lock lock(processLock());
    openFiles().insert(this);
  }
}

JournalFile::~JournalFile() {
  const std::scoped_lock lock(processLock());
  finish();
  openFiles().erase(this);
}

void JournalFile::followFork() {
  runGuarded([&] {
    if (!recording_.followFork()) {
      return;
    }
    if (!isOpen()) {
      return warn(recording_.error());
    }
    std::string event;
    pbf_writer(event).add_uint64(static_cast<uint32_t>(EventField::Forked), threadMicroseconds());
    write(ipc::FrameKind::Event, event);
    const std::scoped_lock lock(processLock());
    exitCounts_.clear();
    sampledFilesAdded_ = 0;
    if (sampler_ != nullptr) {
      sampler_->restart(recording_.file());
    }
  });
}

void JournalFile::write(ipc::FrameKind kind, std::string_view payload) {
  if (isOpen()) {
    const Sampler::Pause pause = pauseSampling();
    recording_.write(payload, kind);
    if (!isOpen()) {
      warn(recording_.error());
    }
  }
}

void JournalFile::write(EventField field, std::string_view content) {
  std::string event;
  pbf_writer(event).add_bytes(static_cast<uint32_t>(field), content.data(), content.size());
  write(ipc::FrameKind::Event, event);
}

std::optional<uint32_t> JournalFile::numberOf(const char* name, const char* text) {
  const std::scoped_lock lock(processLock());
  return addFile(name, text);
}

uint32_t JournalFile::addFile(std::string_view name, const char* text) {
  const size_t hash = text != nullptr ? std::hash<std::string_view>()(text) : 0;
  std::pair key(std::string(name), hash);
  if (const auto known = fileNumbers_.find(key); known != fileNumbers_.end()) {
    return known->second;
  }
  std::string content;
  pbf_writer out(content);
  out.add_bytes(1, key.first);
  out.add_bytes(2, text != nullptr ? std::string(std::string_view(text).substr(0, kLongestFile))
                                   : readSource(key.first));
  const uint32_t number = fileNumbers_.size();
  fileNumbers_.emplace(std::move(key), number);
  write(EventField::File, content);
  return number;
}

uint64_t JournalFile::count(ExitRuns& runs) {
  const std::scoped_lock lock(processLock());
  Counts& counts = exitCounts_[{runs.request, runs.exit}];
  if (counts.size() >= kMostCauses && !counts.contains({runs.reason, runs.cause})) {
    runs.cause.clear();
  }
  return ++counts[{runs.reason, runs.cause}];
}

void JournalFile::startSampling(const tierup_journal_hooks* hooks, void* user) {
  sampler_ = std::make_unique<Sampler>(recording_.file(), hooks, user);
}

void JournalFile::writeSampledFiles() {
  const std::scoped_lock lock(processLock());
  addSampledFiles();
}

void JournalFile::addSampledFiles() {
  const Sampler::Pause pause = pauseSampling();
  while (sampler_ != nullptr && sampledFilesAdded_ < sampler_->files().size()) {
    if (const SampledFiles::File& file = sampler_->files()[sampledFilesAdded_++]; file.isOnDisk) {
      addFile(file.name, nullptr);
    }
  }
}

void JournalFile::finishAll() {
  const std::scoped_lock lock(processLock());
  for (JournalFile* file : openFiles()) {
    file->finish();
  }
}

void JournalFile::finish() {
  runGuarded([&] {
    const Sampler::Pause pause = pauseSampling();
    for (const auto& [exit, counts] : exitCounts_) {
      for (const auto& [cause, count] : counts) {
        if (!std::has_single_bit(count)) {
          std::string content;
          pbf_writer out(content);
          ExitRuns{exit.first, exit.second, cause.first, cause.second}.write(out, count);
          write(EventField::Exit, content);
        }
      }
    }
    addSampledFiles();
  });
}

}  // namespace tierup::sdk
