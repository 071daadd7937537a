#include "clients/sdk/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <protozero/pbf_writer.hpp>
#include <set>

#include "clients/sdk/sampler.h"
#include "clients/sdk/settings.h"
#include "clients/sdk/transport/process_lock.h"
#include "clients/sdk/transport/recording.h"
#include "clients/sdk/vm.h"

// Field numbers are those of journal.proto.
using protozero::pbf_writer;

struct tierup_entry {
  tierup::sdk::Function& function;
  std::string fields;
  std::vector<uint32_t> instructions;
};

namespace tierup::sdk {
namespace {

enum EventField : uint8_t {
  kStart = 1,
  kFile,
  kSource,
  kObservations,
  kRemark,
  kInstalled,
  kRefused,
  kDropped,
  kExit,
  kDisconnected = 11
};

constexpr size_t kLongestFile = size_t{4} << 20U;

std::string eventOf(uint32_t field, std::string_view content) {
  std::string event;
  pbf_writer(event).add_bytes(field, content.data(), content.size());
  return event;
}

/// Empty unless it is a regular file of a sensible size.
std::string readSource(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      static_cast<size_t>(status.st_size) > kLongestFile) {
    return {};
  }
  const ipc::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text(status.st_size, '\0');
  text.resize(std::max<ssize_t>(read(file.get(), text.data(), text.size()), 0));
  return text;
}

}  // namespace

/// The open recording. A process may exit without closing its VMs, and from any thread, so the
/// final counts of exits are also written at exit, under a lock.
class Journal::File {
 public:
  File() {
    if (!recording_.error().empty()) {
      warn(recording_.error());
    }
    if (isOpen()) {
      [[maybe_unused]] static const int kRegistered = std::atexit(finishAll);
      const std::scoped_lock lock(processLock());
      all().insert(this);
    }
  }
  ~File() {
    sampler.reset();
    const std::scoped_lock lock(processLock());
    writeFinalCounts();
    all().erase(this);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  [[nodiscard]] bool isOpen() const { return recording_.isOpen(); }
  [[nodiscard]] ipc::Fd copyOfDescriptor() const { return recording_.copyOfDescriptor(); }

  void write(ipc::FrameKind kind, std::string_view payload) {
    if (isOpen()) {
      recording_.write(payload, kind);
      if (!isOpen()) {
        warn(recording_.error());
      }
    }
  }

  uint64_t countExit(uint64_t request, uint32_t exit) {
    const std::scoped_lock lock(processLock());
    return ++exitCounts_[{request, exit}];
  }

  static void addExitCount(pbf_writer& out, uint64_t request, uint32_t exit, uint64_t count) {
    out.add_uint64(1, request);
    out.add_uint32(2, exit);
    out.add_uint64(3, count);
  }

  std::optional<Sampler> sampler;

 private:
  /// Never destroyed: a VM may be closed by another exit handler.
  static std::set<File*>& all() {
    static auto* instance = new std::set<File*>;
    return *instance;
  }

  static void finishAll() {
    const std::scoped_lock lock(processLock());
    for (File* file : all()) {
      file->writeFinalCounts();
    }
  }

  void writeFinalCounts() {
    runGuarded([&] {
      for (const auto& [exit, count] : exitCounts_) {
        if (!std::has_single_bit(count)) {
          std::string content;
          pbf_writer out(content);
          addExitCount(out, exit.first, exit.second, count);
          write(ipc::FrameKind::Event, eventOf(kExit, content));
        }
      }
    });
  }

  Recording recording_;
  std::map<std::pair<uint64_t, uint32_t>, uint64_t> exitCounts_;
};

Journal::Journal(tierup_vm& vm) : vm_(vm) {}

Journal::~Journal() = default;

template <typename Fill>
void Journal::write(uint32_t field, const Fill& fill) {
  if (isOpen()) {
    runGuarded([&] {
      std::string content;
      pbf_writer out(content);
      fill(out);
      file_->write(ipc::FrameKind::Event, eventOf(field, content));
    });
  }
}

void Journal::open() {
  if (!settings().records || std::exchange(hasTriedToOpen_, true)) {
    return;
  }
  runGuarded([&] {
    if (auto file = std::make_unique<File>(); file->isOpen()) {
      file_ = std::move(file);
      write(kStart, [&](pbf_writer& out) {
        out.add_uint64(1, threadMicroseconds());
        for (void* helper : vm_.helpers) {
          out.add_uint64(2, reinterpret_cast<uintptr_t>(helper));
        }
      });
      for (const auto& [id, function] : vm_.functions) {
        noteSource(*function);
      }
      if (settings().samples) {
        file_->sampler.emplace(file_->copyOfDescriptor(), hooks, vm_.user);
      }
    }
  });
}

void Journal::noteMessage(std::string_view message) {
  if (isOpen()) {
    file_->write(ipc::FrameKind::Message, message);
  }
}

uint32_t Journal::numberOfFile(const std::string& name, const char* text) {
  const size_t hash = text != nullptr ? std::hash<std::string_view>()(text) : 0;
  const auto [entry, isNew] = fileNumbers_.try_emplace({name, hash}, fileNumbers_.size());
  if (isNew) {
    write(kFile, [&](pbf_writer& out) {
      out.add_bytes(1, name);
      out.add_bytes(2, text != nullptr ? std::string(std::string_view(text).substr(0, kLongestFile))
                                       : readSource(name));
    });
  }
  return entry->second;
}

void Journal::noteSource(Function& function) {
  if (!isOpen() || hooks == nullptr || std::exchange(function.journaled.hasSource, true)) {
    return;
  }
  runGuarded([&] {
    tierup_entry entry{function};
    hooks->describe_source(function.user, &entry);
    if (!entry.fields.empty()) {
      pbf_writer(entry.fields)
          .add_packed_uint32(7, entry.instructions.begin(), entry.instructions.end());
      file_->write(ipc::FrameKind::Event, eventOf(kSource, entry.fields));
    }
  });
}

void Journal::noteProfile(Function& function) {
  noteSource(function);
  if (!isOpen() || hooks == nullptr ||
      std::exchange(function.journaled.version, function.version) == function.version) {
    return;
  }
  runGuarded([&] {
    tierup_entry entry{function};
    pbf_writer(entry.fields).add_uint32(1, function.id);
    hooks->describe_profile(function.user, &entry);
    file_->write(ipc::FrameKind::Event, eventOf(kObservations, entry.fields));
  });
}

void Journal::noteRemark(const Function& function, std::string_view text) {
  write(kRemark, [&](pbf_writer& out) {
    out.add_uint32(1, function.id);
    out.add_bytes(2, text.data(), text.size());
  });
}

void Journal::noteInstalled(const InstalledRegion& region, const Reply& reply) {
  write(kInstalled, [&](pbf_writer& out) {
    const LoadedCode& code = *region.code;
    out.add_uint64(1, reply.request);
    out.add_uint64(2, reinterpret_cast<uintptr_t>(code.start()));
    out.add_uint64(3, code.size());
    out.add_bool(4, reply.fromCache);
  });
}

void Journal::noteRefused(uint64_t request, std::string_view reason, bool isFinal) {
  write(kRefused, [&](pbf_writer& out) {
    out.add_uint64(1, request);
    out.add_bytes(2, reason.data(), reason.size());
    out.add_bool(3, isFinal);
  });
}

bool Journal::isShuttingDown() const {
  return hooks != nullptr && hooks->is_shutting_down != nullptr &&
         hooks->is_shutting_down(vm_.user);
}

void Journal::noteDropped(const InstalledRegion& region, uint32_t symbol) {
  write(kDropped, [&](pbf_writer& out) {
    std::string text = cause != nullptr ? cause : "";
    if (const size_t gap = text.find("%s"); gap != std::string::npos) {
      text.replace(gap, 2, subject != nullptr ? subject : "?");
    }
    out.add_uint64(1, region.request);
    out.add_uint32(2, symbol);
    out.add_bytes(3, text);
  });
}

void Journal::noteExit(const InstalledRegion& region, uint32_t exit, const void* ownFrame,
                       const void* slots) {
  uint64_t count = 0;
  runGuarded([&] { count = file_->countExit(region.request, exit); });
  if (!std::has_single_bit(count)) {
    return;
  }
  const ExitSite& site = region.code->exits()[exit];
  const ExitFrame& frame = site.frames.back();
  Function& function = *vm_.findFunction(region.functions[frame.function].function);
  // The interpreter has recorded what the earlier runs met.
  noteProfile(function);
  write(kExit, [&](pbf_writer& out) {
    File::addExitCount(out, region.request, exit, count);
    if (count == 1) {
      out.add_uint32(4, static_cast<uint32_t>(site.kind));
      out.add_uint32(5, function.id);
      out.add_uint32(6, frame.offset);
      const uint32_t inFrame = region.code->slotsInFrame();
      for (uint32_t slot = frame.base; slot < frame.base + function.journaled.slots; ++slot) {
        out.add_uint32(7, slot < inFrame ? hooks->type_in_slot(ownFrame, slot)
                                         : hooks->type_in_slot(slots, slot - inFrame));
      }
    }
  });
}

void Journal::noteDisconnected(std::string_view reason) {
  if (isOpen()) {
    runGuarded([&] { file_->write(ipc::FrameKind::Event, eventOf(kDisconnected, reason)); });
  }
}

}  // namespace tierup::sdk

void tierup_set_journal_hooks(tierup_vm* vm, const tierup_journal_hooks* hooks) {
  vm->journal.hooks = hooks;
}

void tierup_entry_source(tierup_entry* entry, const tierup_source* source) {
  entry->function.journaled.slots = source->slots;
  pbf_writer out(entry->fields);
  out.add_uint32(1, entry->function.id);
  out.add_bytes(2, source->name);
  out.add_uint32(3, entry->function.vm.journal.numberOfFile(source->file, source->text));
  out.add_uint32(4, source->line);
  out.add_uint64(5, reinterpret_cast<uintptr_t>(source->bytecode));
  out.add_uint64(6, source->bytecode_size);
}

void tierup_entry_instruction(tierup_entry* entry, uint32_t offset, uint32_t distance,
                              uint32_t line) {
  entry->instructions.insert(entry->instructions.end(), {offset, distance, line});
}

void tierup_entry_local(tierup_entry* entry, uint32_t slot, const char* name, uint32_t from,
                        uint32_t to) {
  pbf_writer source(entry->fields);
  pbf_writer out(source, 8);
  out.add_uint32(1, slot);
  out.add_bytes(2, name);
  out.add_uint32(3, from);
  out.add_uint32(4, to);
}

void tierup_entry_observation(tierup_entry* entry, uint32_t offset, tierup_aspect aspect,
                              const char* text) {
  pbf_writer observations(entry->fields);
  pbf_writer out(observations, 2);
  out.add_uint32(1, offset);
  out.add_uint32(2, aspect);
  out.add_bytes(3, text);
}

void tierup_symbol_kill_because(tierup_vm* vm, uint32_t symbol, const char* cause,
                                const char* subject) {
  vm->journal.cause = cause;
  vm->journal.subject = subject;
  tierup_symbol_kill(vm, symbol);
  vm->journal.cause = nullptr;
}

void tierup_function_remark(tierup_function* function, const char* text) {
  const auto& remarked = *static_cast<tierup::sdk::Function*>(function);
  remarked.vm.journal.noteRemark(remarked, text);
}
