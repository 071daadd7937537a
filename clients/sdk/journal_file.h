// An open recording, with what it still lacks: the final counts of exits, and the text of files
// that only samples have seen. A process may exit without closing its VMs, and from any thread, so
// these are also written at exit, under a lock.
#pragma once

#include <map>
#include <memory>
#include <protozero/pbf_writer.hpp>
#include <string>

#include "clients/sdk/sampler.h"
#include "clients/sdk/transport/recording.h"

namespace tierup::sdk {

/// The fields of Event in journal.proto.
enum class EventField : uint8_t {
  Start = 1,
  File,
  Source,
  Observations,
  Remark,
  Installed,
  Refused,
  Dropped,
  Exit,
  Disconnected = 11,
  Forked
};

/// The runs of an exit that are counted together.
struct ExitRuns {
  uint64_t request = 0;
  uint32_t exit = 0;
  tierup_reason reason{};
  std::string cause;

  /// Adds the fields that every Exit event has.
  void write(protozero::pbf_writer& out, uint64_t count) const;
};

class JournalFile final : public FileNumbering {
 public:
  JournalFile();
  ~JournalFile() override;
  JournalFile(const JournalFile&) = delete;
  JournalFile& operator=(const JournalFile&) = delete;

  [[nodiscard]] bool isOpen() const { return recording_.isOpen(); }
  /// As Recording::followFork. It must come before all else that is done for an event.
  void followFork();
  void write(ipc::FrameKind kind, std::string_view payload);
  void write(EventField field, std::string_view content);
  /// Writes a File event the first time.
  std::optional<uint32_t> numberOf(const char* name, const char* text) override;
  /// Gives the new count. It clears the cause if the exit has had too many.
  uint64_t count(ExitRuns& runs);

  void startSampling(const tierup_journal_hooks* hooks, void* user);
  [[nodiscard]] Sampler::Pause pauseSampling() const { return Sampler::Pause(sampler_.get()); }
  void writeSampledFiles();

 private:
  using Counts = std::map<std::pair<tierup_reason, std::string>, uint64_t>;

  static void finishAll();
  // These need the lock.
  uint32_t addFile(std::string_view name, const char* text);
  void addSampledFiles();
  void finish();

  Recording recording_;
  std::unique_ptr<Sampler> sampler_;
  /// By name, and by the hash of the text if the VM gave that.
  std::map<std::pair<std::string, size_t>, uint32_t> fileNumbers_;
  uint32_t sampledFilesAdded_ = 0;
  /// By request and exit.
  std::map<std::pair<uint64_t, uint32_t>, Counts> exitCounts_;
};

}  // namespace tierup::sdk
