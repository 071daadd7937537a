// Decodes and checks a Blob of blob.proto.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "clients/sdk/code/loaded_code.h"

namespace tierup::sdk {

/// The numbers are those of Blob.Runtime.
enum class Runtime : uint8_t { ExitRoutine, Self, Floor, Ceil, Memset, Memcpy, Memmove, Counter };

struct Import {
  enum class Kind : uint8_t { Symbol, Helper, Runtime };

  Kind kind{};
  uint32_t number = 0;
  uint32_t offset = 0;
};

struct DecodedBlob {
  uint32_t version = 0;
  Processor processor{};
  uint32_t entry = 0;
  std::vector<Import> imports;
  ExitTable exits;
  std::vector<uint64_t> constants;
  uint32_t nativeFrameSize = 0;
  SlotLayout layout;
  uint32_t ehFrameOffset = 0;
  uint32_t ehFrameSize = 0;
  /// Refers to the serialized blob.
  std::string_view code;
};

/// Fills a site again. It needs no memory if the site has had this record before.
void decodeExit(std::string_view record, ExitSite& exit);

/// Where the FDE of a checked blob starts, after its CIE.
uint32_t descriptionOffset(const DecodedBlob& blob);

/// Every number in the result is in range for the blob and for these bindings. Throws
/// std::runtime_error, naming the field.
DecodedBlob readBlob(std::string_view bytes, const Bindings& bindings);

}  // namespace tierup::sdk
