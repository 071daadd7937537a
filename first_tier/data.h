// What precedes the code in a blob: the exits' thunk, imports and constants.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "lir/blob_writer.h"

namespace tierup::first_tier {

/// Each member gives an offset in the image.
class Data {
 public:
  static constexpr uint32_t kExitThunk = 0;

  explicit Data(lir::BlobWriter& blob) : blob_(blob), bytes_(lir::exitThunk(blob.processor())) {
    runtime(wire::Blob::RUNTIME_SELF);
    runtime(wire::Blob::RUNTIME_EXIT_ROUTINE);
  }

  uint32_t runtime(wire::Blob::Runtime which) { return import(Import::KIND_RUNTIME, which); }
  /// A symbol or a helper.
  uint32_t import(blob::Place place) {
    const bool isSymbol = blob::sourceOf(place) == blob::Source::Symbol;
    return import(isSymbol ? Import::KIND_SYMBOL : Import::KIND_HELPER, blob::numberOf(place));
  }
  uint32_t constant(int64_t bits) {
    const auto [entry, isNew] = constants_.try_emplace(bits, bytes_.size());
    if (isNew) {
      bytes_.append(reinterpret_cast<const char*>(&bits), sizeof bits);
    }
    return entry->second;
  }

  /// Padded to where the code can start.
  std::string take() {
    bytes_.append((0 - bytes_.size()) % blob::kCodeAlignment, '\0');
    return std::move(bytes_);
  }

 private:
  using Import = wire::Blob::Import;

  uint32_t import(Import::Kind kind, uint32_t number) {
    const auto [entry, isNew] = imports_.try_emplace({kind, number}, bytes_.size());
    if (isNew) {
      blob_.addImport(kind, number, entry->second);
      bytes_.append(sizeof(uint64_t), '\0');
    }
    return entry->second;
  }

  lir::BlobWriter& blob_;
  std::string bytes_;
  std::map<std::pair<Import::Kind, uint32_t>, uint32_t> imports_;
  std::map<int64_t, uint32_t> constants_;
};

}  // namespace tierup::first_tier
