// The messages of tierup.proto, written and read without libprotobuf.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clients/sdk/tierup.h"
#include "proto/value_layout.h"

namespace tierup::sdk {

/// What a VM has added to its tierup_description.
struct Additions {
  /// Encoded.
  std::string helpers;
  /// A TaggedSlot stands for the description's own.
  ValueLayout layout;
  /// In place of the description's own.
  std::optional<uint32_t> link;
  std::optional<uint32_t> popFrame;
  std::optional<uint32_t> maxInlined;
  bool allowsReloads = false;
  std::vector<tierup_box> boxes;
  uint64_t owningClasses = 0;
  std::vector<uint32_t> backwardAllocators;
};

/// Appends to the `helpers` field of a description.
void encodeHelper(std::string& helpers, const tierup_helper& helper, std::span<const int64_t> body);
std::string encodeDescription(const tierup_description& description, const Additions& additions);

/// The counts of a translation.
struct TranslationCounts {
  uint64_t count = 0;
  std::vector<tierup_arc> arcs;
  std::vector<uint64_t> calls;
};

/// What the daemon knows of a function.
struct SentFunction {
  /// A hash of everything but the counts.
  uint64_t structure = 0;
  std::vector<TranslationCounts> counts;
};

/// Collects a function's points and translations.
class FunctionEncoder {
 public:
  void addTranslation(const tierup_translation& translation, std::span<const int64_t> body);
  void addPoint(uint32_t offset, std::span<const uint8_t> live, uint32_t stackDepth);
  void setShape(const tierup_shape& shape);
  [[nodiscard]] bool hasShape() const { return hasShape_; }
  /// The shape's name, in printable ASCII.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// The message that takes the daemon from `sent` to this profile: the whole function, or the
  /// new counts if only those differ. Updates `sent`, and empties the encoder.
  std::string finish(uint32_t id, SentFunction& sent);

 private:
  /// The fields of the Function, and of each Translation, that are not counts.
  std::string fields_;
  std::string name_;
  bool hasShape_ = false;
  std::vector<std::string> translations_;
  std::vector<TranslationCounts> counts_;
};

std::string encodeRequest(uint64_t id, uint32_t function, uint32_t offset,
                          std::span<const uint32_t> compiledOffsets, bool acceptsFirstTier);
std::string encodePromote(uint64_t id, uint64_t request);
std::string encodeForget(uint32_t function);
std::string encodeRecall(uint64_t id, uint64_t book);
std::string encodeNote(uint64_t book, const std::string& name, const std::string& content,
                       bool yields);

inline std::string bytesOf(uint64_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// Views into the message.
struct Reply {
  uint64_t request = 0;
  std::string_view blob;
  std::string_view failure;
  std::vector<uint32_t> functions;
  std::vector<uint32_t> symbols;
  /// Names and contents.
  std::vector<std::pair<std::string_view, std::string_view>> notes;
  bool fromCache = false;
  bool isTransient = false;
  bool isFirstTier = false;
};

/// Throws std::exception on a damaged message.
Reply decodeReply(std::string_view message);

}  // namespace tierup::sdk
