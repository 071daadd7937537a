#include "clients/sdk/code/chunk_object.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <string>
#include <system_error>

#include "clients/sdk/code/elf_header.h"
#include "clients/sdk/code/keep_dlerror.h"
#include "clients/sdk/code/using_loader.h"
#include "clients/sdk/transport/guest_file.h"
#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/fd.h"
#include "clients/sdk/transport/ipc/mapping.h"
#include "clients/sdk/transport/own_descriptors.h"
#include "proto/blob_place.h"

namespace tierup::sdk {
namespace {

constexpr size_t kCell = blob::kCodeAlignment;
constexpr auto kReturnAddress = static_cast<uint8_t>(info(kThisProcessor).returnAddress);
/// In place of the entry point, which a library has no use for. No address has these top bits.
constexpr uint64_t kMark = 0xc0de'7075'7265'6974;

/// The search table of .eh_frame_hdr, which must stay sorted. It has a row for every cell of code,
/// so no row ever moves: a piece's rows all name its function, and a free cell's names the cell.
struct Row {
  int32_t function;
  int32_t description;
};

[[noreturn]] void throwRefused(const std::string& reason) {
  throw std::system_error(errno, std::generic_category(), "cannot load code memory: " + reason);
}

/// The loader needs a file only while it loads. The folder is the one that the relay's socket
/// needs.
void* load(std::string_view content) {
  std::string path;
  try {
    path = ipc::runtimeFolder() + "/code-XXXXXX";
  } catch (const ipc::Misconfiguration& fault) {
    throwRefused(fault.what());
  }
  bool isWritten = false;
  if (const ipc::Fd file(mkostemp(path.data(), O_CLOEXEC)); file) {
    isWritten = writeQuietly(file.get(), content);
  } else {
    throwRefused(path);
  }
  void* handle = isWritten ? dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  unlink(path.c_str());
  if (handle == nullptr) {
    throwRefused(isWritten ? dlerror() : path);
  }
  return handle;
}

}  // namespace

/// The whole file, and the start of the first segment. The rows follow it, and then the code.
struct ChunkObject::Head {
  Elf64_Ehdr elf = elfHeader(ET_DYN);
  std::array<Elf64_Phdr, 5> segments{};
  std::array<Elf64_Dyn, 6> dynamic{};
  Elf64_Sym noSymbol{};
  std::array<char, 8> noNames{};
  std::array<uint32_t, 4> emptyHashTable{1, 1, 0, 0};

  // An .eh_frame that describes no byte: a CIE, an FDE and the end.
  std::array<uint8_t, 16> cie{12, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, kReturnAddress, 0, 0, 0};
  std::array<uint32_t, 7> emptyFde{20, sizeof(cie) + 4, 0, 0, 0, 0, 0};

  // The version, and the encodings: pcrel sdata4, udata4 and datarel sdata4.
  std::array<uint8_t, 4> tableHeader{1, 0x1b, 0x03, 0x3b};
  int32_t framesOffset =
      -static_cast<int32_t>(sizeof(cie) + sizeof(emptyFde) + sizeof(tableHeader));
  /// Rows past it have never been touched, and take no memory.
  uint32_t rowCount = 0;

  Head(uintptr_t base, size_t codeOffset, size_t codeSize) {
    const auto offsetOf = [&](const void* field) -> uint64_t {
      return static_cast<const char*>(field) - reinterpret_cast<const char*>(this);
    };
    const auto segment = [&](uint32_t type, uint32_t flags, uint64_t offset, uint64_t size) {
      const uint64_t inFile = offset < sizeof(Head) ? std::min(size, sizeof(Head) - offset) : 0;
      return Elf64_Phdr{type,
                        flags,
                        inFile > 0 ? offset : 0,
                        base + offset,
                        base + offset,
                        inFile,
                        size,
                        type == PT_LOAD ? ipc::pageSize() : 4};
    };
    elf.e_entry = kMark;
    elf.e_phoff = offsetOf(&segments);
    elf.e_phnum = segments.size();
    const uint64_t table = offsetOf(&tableHeader);
    segments = {segment(PT_LOAD, PF_R | PF_W, 0, codeOffset),
                segment(PT_LOAD, PF_R | PF_X, codeOffset, codeSize),
                segment(PT_DYNAMIC, PF_R | PF_W, offsetOf(&dynamic), sizeof(dynamic)),
                segment(PT_GNU_EH_FRAME, PF_R, table, codeOffset - table),
                // Without it, the loader would make every stack executable.
                Elf64_Phdr{.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}};
    dynamic = {{{DT_HASH, {base + offsetOf(&emptyHashTable)}},
                {DT_SYMTAB, {base + offsetOf(&noSymbol)}},
                {DT_SYMENT, {sizeof(noSymbol)}},
                {DT_STRTAB, {base + offsetOf(&noNames)}},
                {DT_STRSZ, {sizeof(noNames)}}}};
  }

  Row* rows() { return reinterpret_cast<Row*>(this + 1); }
};

ChunkObject::ChunkObject(size_t size, uintptr_t hint) {
  static_assert(offsetof(Head, rowCount) + sizeof(Head::rowCount) == sizeof(Head));
  const size_t codeOffset = ipc::roundUpToPage(sizeof(Head) + (size / kCell * sizeof(Row)));
  const Head head(hint, codeOffset, size);
  link_map* object = nullptr;
  const UsingLoader busy;
  withOwnDescriptors([&] {
    const KeepDlerror keep;
    handle_.reset(load({reinterpret_cast<const char*>(&head), sizeof(head)}));
    dlinfo(handle_.get(), RTLD_DI_LINKMAP, static_cast<void*>(&object));
  });
  head_ = reinterpret_cast<Head*>(object->l_addr + hint);
  code_ = {reinterpret_cast<std::byte*>(head_) + codeOffset, size};
}

void ChunkObject::Unload::operator()(void* handle) const {
  const UsingLoader busy;
  const KeepDlerror keep;
  dlclose(handle);
}

void ChunkObject::describe(std::span<const std::byte> piece, const std::byte* function,
                           const std::byte* description) {
  const size_t end = cellOf(&piece.back()) + 1;
  if (end > head_->rowCount) {
    clearRows(head_->rowCount, end);
    std::atomic_ref(head_->rowCount).store(end, std::memory_order_release);
  }
  for (size_t cell = cellOf(piece.data()); cell < end; ++cell) {
    setRow(cell, function, description);
  }
}

void ChunkObject::forget(std::span<const std::byte> piece) {
  clearRows(cellOf(piece.data()), cellOf(&piece.back()) + 1);
}

bool ChunkObject::anyHolds(const void* address) {
  dl_find_object object{};
  return _dl_find_object(const_cast<void*>(address), &object) == 0 &&
         static_cast<const Elf64_Ehdr*>(object.dlfo_map_start)->e_entry == kMark;
}

size_t ChunkObject::cellOf(const std::byte* address) const {
  return static_cast<size_t>(address - code_.data()) / kCell;
}

void ChunkObject::setRow(size_t cell, const void* function, const void* description) {
  const auto fromTable = [&](const void* address) {
    return static_cast<int32_t>(static_cast<const uint8_t*>(address) - head_->tableHeader.data());
  };
  head_->rows()[cell] = {fromTable(function), fromTable(description)};
}

void ChunkObject::clearRows(size_t first, size_t end) {
  for (size_t cell = first; cell < end; ++cell) {
    setRow(cell, &code_[cell * kCell], &head_->emptyFde);
  }
}

}  // namespace tierup::sdk
