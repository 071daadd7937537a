// A VM's recording: its messages, and the events of journal.proto. Without TIERUP_RECORD, each
// call costs one test. None throws or changes errno.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "clients/sdk/tierup_journal.h"

namespace tierup::sdk {

class JournalFile;
enum class EventField : uint8_t;
struct Function;
struct InstalledRegion;
struct Reply;

class Journal {
 public:
  explicit Journal(tierup_vm& vm);
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  /// Opens the file that TIERUP_RECORD names. Only the first call does anything.
  void open();
  [[nodiscard]] bool isOpen() const { return file_ != nullptr; }
  [[nodiscard]] bool isShuttingDown() const;

  /// A serialized ClientMessage.
  void noteMessage(std::string_view message);
  /// Its source, the first time.
  void noteSource(Function& function);
  /// Its source, and its profile if that has shown something new.
  void noteProfile(Function& function);
  void noteRemark(const Function& function, std::string_view text);
  void noteInstalled(const InstalledRegion& region, const Reply& reply);
  void noteRefused(uint64_t request, std::string_view reason, bool isFinal);
  /// The symbol is 0 for an eviction.
  void noteDropped(const InstalledRegion& region, uint32_t symbol);
  /// Once the exit has written its slots.
  void noteExit(const InstalledRegion& region, uint32_t exit, void* context, void* frame);
  void noteDisconnected(std::string_view reason);

  const tierup_journal_hooks* hooks = nullptr;
  /// The arguments of the tierup_symbol_kill_because in progress.
  const char* cause = nullptr;
  const char* subject = nullptr;

 private:
  /// `isOpen`, before an event.
  bool isReady();
  /// Writes the event of this field of Event, with what `fill` adds to a pbf_writer.
  template <typename Fill>
  void write(EventField field, const Fill& fill);

  tierup_vm& vm_;
  bool hasTriedToOpen_ = false;
  std::unique_ptr<JournalFile> file_;
  /// The cause in the latest Dropped event.
  std::string lastDrop_;

  friend void ::tierup_entry_source(tierup_entry* entry, const tierup_source* source);
};

}  // namespace tierup::sdk
