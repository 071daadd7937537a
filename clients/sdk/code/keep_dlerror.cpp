// glibc has the state behind one thread-local pointer. Linking to that private symbol would tie the
// client to one build of glibc, and `dlsym` would drop the error, so we read the symbol table.
#include "clients/sdk/code/keep_dlerror.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <string_view>
#include <utility>

namespace tierup::sdk {
namespace {

constexpr std::string_view kVariable = "__libc_dlerror_result";

constexpr uint32_t gnuHash(std::string_view name) {
  uint32_t hash = 5381;
  for (const char letter : name) {
    hash = (hash * 33) + letter;
  }
  return hash;
}

template <typename Entry>
const Entry* dynamicTable(const dl_phdr_info& object, int64_t tag) {
  for (const Elf64_Phdr* segment = object.dlpi_phdr;
       segment != object.dlpi_phdr + object.dlpi_phnum; ++segment) {
    // The loader has put addresses in place of offsets only if it could write there.
    const uintptr_t base = (segment->p_flags & PF_W) != 0 ? 0 : object.dlpi_addr;
    for (const auto* entry = reinterpret_cast<Elf64_Dyn*>(object.dlpi_addr + segment->p_vaddr);
         segment->p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) {
        return reinterpret_cast<const Entry*>(base + entry->d_un.d_ptr);
      }
    }
  }
  return nullptr;
}

const Elf64_Sym* findVariable(const dl_phdr_info& object) {
  struct HashTable {
    uint32_t bucketCount;
    uint32_t firstSymbol;
    uint32_t filterWords;
    uint32_t filterShift;
  };
  const auto* table = dynamicTable<HashTable>(object, DT_GNU_HASH);
  const auto* symbols = dynamicTable<Elf64_Sym>(object, DT_SYMTAB);
  const auto* names = dynamicTable<char>(object, DT_STRTAB);
  if (table == nullptr || table->bucketCount == 0) {
    return nullptr;
  }
  const uint32_t* buckets = reinterpret_cast<const uint32_t*>(table + 1) + (2 * table->filterWords);
  const uint32_t* chains = buckets + table->bucketCount;
  for (uint32_t index = buckets[gnuHash(kVariable) % table->bucketCount]; index != 0;) {
    if (names + symbols[index].st_name == kVariable) {
      return &symbols[index];
    }
    const bool isLast = (chains[index - table->firstSymbol] & 1U) != 0;
    index = isLast ? 0 : index + 1;
  }
  return nullptr;
}

int findState(dl_phdr_info* object, size_t, void* state) {
  const Elf64_Sym* symbol = object->dlpi_tls_data != nullptr ? findVariable(*object) : nullptr;
  if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_TLS ||
      symbol->st_shndx == SHN_UNDEF || symbol->st_size != sizeof(void*)) {
    return 0;
  }
  *static_cast<void**>(state) = static_cast<char*>(object->dlpi_tls_data) + symbol->st_value;
  return 1;
}

}  // namespace

KeepDlerror::KeepDlerror() {
  if (dl_iterate_phdr(findState, static_cast<void*>(&state_)) != 0) {
    saved_ = std::exchange(*state_, nullptr);
  }
}

KeepDlerror::~KeepDlerror() {
  if (state_ != nullptr) {
    // An error of ours is freed by the call after the one that gives it.
    while (dlerror() != nullptr) {
    }
    *state_ = saved_;
  }
}

}  // namespace tierup::sdk
