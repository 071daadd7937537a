#define _GNU_SOURCE
#include "clients/python/launch/rebind.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  Elf64_Addr base;
  /* The dynamic section, by tag. The loader has added the base to its addresses. */
  Elf64_Xword dynamic[DT_NUM];
  /* The pages that the loader made read-only once it had filled them. */
  Elf64_Addr sealedStart, sealedEnd;
} Library;

static Elf64_Addr pageOf(Elf64_Addr address) { return address & -(Elf64_Addr)getpagesize(); }

static void store(const Library* library, Elf64_Addr slot, void* function) {
  const bool isSealed = slot >= library->sealedStart && slot < library->sealedEnd;
  if (isSealed && mprotect((void*)pageOf(slot), 1, PROT_READ | PROT_WRITE) != 0) {
    return;
  }
  *(void**)slot = function;
  if (isSealed) {
    mprotect((void*)pageOf(slot), 1, PROT_READ);
  }
}

static bool holdsAddress(Elf64_Xword relocation) {
#ifdef __x86_64__
  return relocation == R_X86_64_JUMP_SLOT || relocation == R_X86_64_GLOB_DAT;
#else
  return relocation == R_AARCH64_JUMP_SLOT || relocation == R_AARCH64_GLOB_DAT;
#endif
}

static void rebindTable(const Library* library, int tableTag, int sizeTag,
                        const Binding* bindings) {
  const Elf64_Rela* table = (const Elf64_Rela*)library->dynamic[tableTag];
  const Elf64_Sym* symbols = (const Elf64_Sym*)library->dynamic[DT_SYMTAB];
  const char* names = (const char*)library->dynamic[DT_STRTAB];
  for (size_t index = 0; index < library->dynamic[sizeTag] / sizeof *table; ++index) {
    const Elf64_Xword type = ELF64_R_TYPE(table[index].r_info);
    const Elf64_Sym* symbol = &symbols[ELF64_R_SYM(table[index].r_info)];
    if (!holdsAddress(type) || symbol->st_shndx != SHN_UNDEF) {
      continue;
    }
    for (const Binding* each = bindings; each->name != NULL; ++each) {
      if (strcmp(names + symbol->st_name, each->name) == 0) {
        store(library, library->base + table[index].r_offset, each->function);
      }
    }
  }
}

static int rebindLibrary(struct dl_phdr_info* info, size_t size, void* bindings) {
  (void)size;
  Library library = {.base = info->dlpi_addr};
  for (const Elf64_Phdr* part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
       ++part) {
    const Elf64_Addr start = library.base + part->p_vaddr;
    if (part->p_type == PT_GNU_RELRO) {
      library.sealedStart = pageOf(start);
      library.sealedEnd = pageOf(start + part->p_memsz);
    } else if (part->p_type == PT_DYNAMIC && (part->p_flags & PF_W) != 0) {
      for (const Elf64_Dyn* entry = (const Elf64_Dyn*)start; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag < DT_NUM) {
          library.dynamic[entry->d_tag] = entry->d_un.d_val;
        }
      }
    }
  }
  rebindTable(&library, DT_RELA, DT_RELASZ, bindings);
  rebindTable(&library, DT_JMPREL, DT_PLTRELSZ, bindings);
  return 0;
}

void rebindImports(const Binding* bindings) { dl_iterate_phdr(rebindLibrary, (void*)bindings); }
