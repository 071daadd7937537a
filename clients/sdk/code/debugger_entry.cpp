#include "clients/sdk/code/debugger_entry.h"

#include <array>
#include <mutex>

#include "clients/sdk/code/elf_header.h"
#include "clients/sdk/transport/process_lock.h"

namespace tierup::sdk {

/// The interface's `jit_descriptor`.
struct DebuggerList {
  enum class Action : uint32_t { None, Add, Remove };

  uint32_t version = 1;
  Action action = Action::None;
  DebuggerLink* changed = nullptr;
  DebuggerLink* first = nullptr;
};

// GDB finds these two only if they are exported. Protected, so that we never take another JIT's.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::visibility("protected"), gnu::used]] DebuggerList __jit_debug_descriptor;

[[gnu::visibility("protected"), gnu::used, gnu::noinline]] void __jit_debug_register_code() {
  asm volatile("" ::: "memory");
}
}
// NOLINTEND(readability-identifier-naming)

namespace {

void announce(DebuggerList::Action action, DebuggerLink* link) {
  __jit_debug_descriptor.action = action;
  __jit_debug_descriptor.changed = link;
  __jit_debug_register_code();
}

std::string objectFile(std::string_view name, std::span<const std::byte> function,
                       std::span<const std::byte> ehFrame) {
  enum Section : uint8_t { None, Text, EhFrame, Symbols, Names, Count };
  struct Head {
    Elf64_Ehdr elf = elfHeader(ET_EXEC);
    std::array<Elf64_Shdr, Count> sections{};
    std::array<Elf64_Sym, 2> symbols{};
  } head;

  std::string names(1, '\0');
  const auto addName = [&](std::string_view text) {
    const auto offset = static_cast<uint32_t>(names.size());
    names.append(text).push_back('\0');
    return offset;
  };
  head.elf.e_shoff = offsetof(Head, sections);
  head.elf.e_shnum = Count;
  head.elf.e_shstrndx = Names;
  head.symbols[1] = {.st_name = addName(name),
                     .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                     .st_shndx = Text,
                     .st_value = reinterpret_cast<uintptr_t>(function.data()),
                     .st_size = function.size()};
  head.sections[Text] = {.sh_name = addName(".text"),
                         .sh_type = SHT_NOBITS,
                         .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                         .sh_addr = reinterpret_cast<uintptr_t>(function.data()),
                         .sh_size = function.size()};
  head.sections[EhFrame] = {.sh_name = addName(".eh_frame"),
                            .sh_type = SHT_PROGBITS,
                            .sh_flags = SHF_ALLOC,
                            .sh_addr = reinterpret_cast<uintptr_t>(ehFrame.data()),
                            .sh_offset = sizeof(Head),
                            .sh_size = ehFrame.size()};
  head.sections[Symbols] = {.sh_name = addName(".symtab"),
                            .sh_type = SHT_SYMTAB,
                            .sh_offset = offsetof(Head, symbols),
                            .sh_size = sizeof(head.symbols),
                            .sh_link = Names,
                            .sh_info = 1,
                            .sh_entsize = sizeof(Elf64_Sym)};
  head.sections[Names] = {.sh_name = addName(".strtab"),
                          .sh_type = SHT_STRTAB,
                          .sh_offset = sizeof(Head) + ehFrame.size(),
                          .sh_size = names.size()};

  std::string file;
  file.reserve(sizeof(head) + ehFrame.size() + names.size());
  file.append(reinterpret_cast<const char*>(&head), sizeof(head));
  file.append(reinterpret_cast<const char*>(ehFrame.data()), ehFrame.size());
  file.append(names);
  return file;
}

}  // namespace

DebuggerEntry::DebuggerEntry(std::string_view name, std::span<const std::byte> function,
                             std::span<const std::byte> ehFrame)
    : object_(objectFile(name, function, ehFrame)),
      link_{.object = object_.data(), .size = object_.size()} {
  const std::scoped_lock lock(processLock());
  link_.next = __jit_debug_descriptor.first;
  if (link_.next != nullptr) {
    link_.next->previous = &link_;
  }
  __jit_debug_descriptor.first = &link_;
  announce(DebuggerList::Action::Add, &link_);
}

DebuggerEntry::~DebuggerEntry() {
  const std::scoped_lock lock(processLock());
  (link_.previous != nullptr ? link_.previous->next : __jit_debug_descriptor.first) = link_.next;
  if (link_.next != nullptr) {
    link_.next->previous = link_.previous;
  }
  announce(DebuggerList::Action::Remove, &link_);
}

}  // namespace tierup::sdk
