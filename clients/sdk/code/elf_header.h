#pragma once

#include <elf.h>

#include <cstdint>

namespace tierup::sdk {

/// Of an x86-64 file with no segments or sections yet.
constexpr Elf64_Ehdr elfHeader(uint16_t type) {
  return {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
          .e_type = type,
          .e_machine = EM_X86_64,
          .e_version = EV_CURRENT,
          .e_ehsize = sizeof(Elf64_Ehdr),
          .e_phentsize = sizeof(Elf64_Phdr),
          .e_shentsize = sizeof(Elf64_Shdr)};
}

}  // namespace tierup::sdk
