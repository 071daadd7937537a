#pragma once

#include <elf.h>

#include <array>

namespace tierup::ipc {

/// An ELF note in every file that has the SDK. By it a relay knows a VM's host, which pays nothing.
struct SdkNote {
  Elf64_Nhdr header{.n_namesz = sizeof("Tierup"), .n_descsz = 0, .n_type = 0x4b4453};  // "SDK"
  std::array<char, 8> name{"Tierup"};
};

}  // namespace tierup::ipc
