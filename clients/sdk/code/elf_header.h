#pragma once

#include <elf.h>

#include <cstdint>

#include "proto/processor.h"

namespace tierup::sdk {

/// Of a file for this processor, with no segments or sections yet.
constexpr Elf64_Ehdr elfHeader(uint16_t type) {
  return {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
          .e_type = type,
          .e_machine = kThisProcessor == Processor::Amd64 ? EM_X86_64 : EM_AARCH64,
          .e_version = EV_CURRENT,
          .e_ehsize = sizeof(Elf64_Ehdr),
          .e_phentsize = sizeof(Elf64_Phdr),
          .e_shentsize = sizeof(Elf64_Shdr)};
}

}  // namespace tierup::sdk
