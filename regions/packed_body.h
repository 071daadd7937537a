// A body in its wire encoding. Translations have this form, since it costs no allocation for each
// op and most of what a client sends is never part of a region.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "regions/vm.h"

namespace tierup {

/// An op of a PackedBody, valid while that lives.
struct OpView {
  Opcode opcode{};
  std::span<const int64_t> immediates;
  std::span<const int64_t> operands;

  /// For a loop over the immediates: one that is an id, an offset or a count.
  [[nodiscard]] uint32_t number(size_t position) const {
    return static_cast<uint32_t>(immediates[position]);
  }
};

class PackedBody {
 public:
  PackedBody() = default;
  /// Throws InvalidInput unless the words are whole ops; validateBody checks the rest. `offset` is
  /// a translation's own, and absent for a routine.
  PackedBody(std::vector<int64_t> words, std::optional<uint32_t> offset);

  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(starts_.size()); }
  [[nodiscard]] const std::vector<int64_t>& words() const { return words_; }
  [[nodiscard]] Body unpack() const;

  OpView operator[](uint32_t op) const {
    const int64_t* start = &words_[starts_[op]];
    const auto opcode = static_cast<Opcode>(*start);
    const OpInfo& row = info(opcode);
    const std::span immediates(start + 1, row.immediates.size());
    const int64_t* rest = start + 1 + immediates.size();
    return {opcode, immediates,
            row.isVariadic() ? std::span(rest + 1, static_cast<size_t>(*rest))
                             : std::span(rest, row.operands.size())};
  }

  void setImmediate(uint32_t op, size_t position, int64_t value) {
    words_[starts_[op] + 1 + position] = value;
  }

  /// Throws InvalidInput with the op's index and name, and the bytecode offset that it is at.
  [[noreturn]] void failAt(uint32_t op, const std::string& problem, bool isLimit = false) const;

 private:
  std::vector<int64_t> words_;
  std::vector<uint32_t> starts_;
  std::optional<uint32_t> offset_;
};

/// The wire encoding of a body.
std::vector<int64_t> encodeBody(const Body& body);

}  // namespace tierup
