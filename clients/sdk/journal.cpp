#include "clients/sdk/journal.h"

#include <bit>

#include "clients/sdk/journal_file.h"
#include "clients/sdk/settings.h"
#include "clients/sdk/vm.h"

// Field numbers are those of journal.proto.
using protozero::pbf_writer;

struct tierup_entry {
  tierup::sdk::Function& function;
  std::string fields;
  std::vector<uint32_t> instructions;
  tierup_reason reason = TIERUP_REASON_UNKNOWN;
  std::string cause;
};

namespace tierup::sdk {

Journal::Journal(tierup_vm& vm) : vm_(vm) {}

Journal::~Journal() = default;

bool Journal::isReady() {
  if (isOpen()) [[unlikely]] {
    file_->followFork();
  }
  return isOpen();
}

template <typename Fill>
void Journal::write(EventField field, const Fill& fill) {
  if (isReady()) {
    runGuarded([&] {
      std::string content;
      pbf_writer out(content);
      fill(out);
      file_->write(field, content);
      // The program may be killed before its end.
      file_->writeSampledFiles();
    });
  }
}

void Journal::open() {
  if (!settings().records || std::exchange(hasTriedToOpen_, true)) {
    return;
  }
  runGuarded([&] {
    if (auto file = std::make_unique<JournalFile>(); file->isOpen()) {
      file_ = std::move(file);
      write(EventField::Start, [&](pbf_writer& out) {
        out.add_uint64(1, threadMicroseconds());
        for (void* helper : vm_.helpers) {
          out.add_uint64(2, reinterpret_cast<uintptr_t>(helper));
        }
        for (size_t n = 0; hooks != nullptr && n < hooks->library_count; ++n) {
          const auto [marker, package] = hooks->libraries[n];
          pbf_writer library(out, 3);
          library.add_bytes(1, marker);
          library.add_bytes(2, package != nullptr ? package : "");
        }
      });
      for (const auto& [id, function] : vm_.functions) {
        noteSource(*function);
      }
      if (settings().samples) {
        file_->startSampling(hooks, vm_.user);
      }
    }
  });
}

void Journal::noteMessage(std::string_view message) {
  if (isReady()) {
    file_->write(ipc::FrameKind::Message, message);
  }
}

void Journal::noteSource(Function& function) {
  if (!isReady() || hooks == nullptr || std::exchange(function.journaled.hasSource, true)) {
    return;
  }
  runGuarded([&] {
    const Sampler::Pause pause = file_->pauseSampling();
    tierup_entry entry{function};
    hooks->describe_source(function.user, &entry);
    if (!entry.fields.empty()) {
      pbf_writer(entry.fields)
          .add_packed_uint32(7, entry.instructions.begin(), entry.instructions.end());
      file_->write(EventField::Source, entry.fields);
    }
  });
}

void Journal::noteProfile(Function& function) {
  noteSource(function);
  if (!isReady() || hooks == nullptr ||
      std::exchange(function.journaled.version, function.version) == function.version) {
    return;
  }
  runGuarded([&] {
    const Sampler::Pause pause = file_->pauseSampling();
    tierup_entry entry{function};
    pbf_writer(entry.fields).add_uint32(1, function.id);
    hooks->describe_profile(function.user, &entry);
    file_->write(EventField::Observations, entry.fields);
  });
}

void Journal::noteRemark(const Function& function, std::string_view text) {
  write(EventField::Remark, [&](pbf_writer& out) {
    out.add_uint32(1, function.id);
    out.add_bytes(2, text.data(), text.size());
  });
}

void Journal::noteInstalled(const InstalledRegion& region, const Reply& reply) {
  write(EventField::Installed, [&](pbf_writer& out) {
    const LoadedCode& code = *region.code;
    out.add_uint64(1, reply.request);
    out.add_uint64(2, reinterpret_cast<uintptr_t>(code.start()));
    out.add_uint64(3, code.size());
    out.add_bool(4, reply.fromCache);
  });
}

void Journal::noteRefused(uint64_t request, std::string_view reason, bool isFinal) {
  write(EventField::Refused, [&](pbf_writer& out) {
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
  write(EventField::Dropped, [&](pbf_writer& out) {
    std::string text = cause != nullptr ? cause : "";
    if (const size_t gap = text.find("%s"); gap != std::string::npos) {
      text.replace(gap, 2, subject != nullptr ? subject : "?");
    }
    out.add_uint64(1, region.request);
    out.add_uint32(2, symbol);
    out.add_bytes(3, text);
    lastDrop_ = std::move(text);
  });
}

void Journal::noteExit(const InstalledRegion& region, uint32_t exit, void* context, void* frame) {
  file_->followFork();
  const Sampler::Pause pause = file_->pauseSampling();
  const ExitSite& site = region.code->exits()[exit];
  const ExitFrame& innermost = site.frames.back();
  Function& function = *vm_.findFunction(region.functions[innermost.function].function);
  const tierup_exit_state state{context,
                                frame,
                                vm_.callbacks.slots(context, frame),
                                static_cast<uint32_t>(site.kind),
                                {function.user, innermost.offset, innermost.base, innermost.word},
                                site.frames.size() > 1};
  runGuarded([&] {
    tierup_entry entry{function};
    if (hooks != nullptr && hooks->describe_exit != nullptr && site.kind != ExitKind::Hot) {
      hooks->describe_exit(&state, &entry);
    }
    ExitRuns runs{region.request, exit, entry.reason,
                  entry.reason == TIERUP_REASON_DROPPED ? lastDrop_ : std::move(entry.cause)};
    const uint64_t count = file_->count(runs);
    if (!std::has_single_bit(count)) {
      return;
    }
    // The interpreter has recorded what the earlier runs met.
    noteProfile(function);
    write(EventField::Exit, [&](pbf_writer& out) {
      runs.write(out, count);
      if (count > 1) {
        return;
      }
      out.add_uint32(4, state.kind);
      out.add_uint32(5, function.id);
      out.add_uint32(6, innermost.offset);
      const uint32_t inFrame = region.code->slotsInFrame();
      for (uint32_t n = 0, slot = innermost.base; n < function.journaled.slots; ++n, ++slot) {
        out.add_uint32(7, slot < inFrame ? hooks->type_in_slot(frame, slot)
                                         : hooks->type_in_slot(state.slots, slot - inFrame));
      }
      for (size_t n = site.frames.size() - 1; n-- > 0;) {
        out.add_uint32(10, region.functions[site.frames[n].function].function);
        out.add_uint32(10, site.frames[n].offset);
      }
      const tierup_callers callers(hooks, vm_.user, *file_);
      out.add_packed_uint32(11, callers.numbers().begin(), callers.numbers().end());
    });
  });
}

void Journal::noteDisconnected(std::string_view reason) {
  if (isReady()) {
    runGuarded([&] { file_->write(EventField::Disconnected, reason); });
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
  out.add_uint32(
      3, entry->function.vm.journal.file_->numberOf(source->file, source->text).value_or(0));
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

void tierup_entry_cause(tierup_entry* entry, tierup_reason reason, const char* text) {
  entry->reason = reason;
  entry->cause = text != nullptr ? text : "";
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
