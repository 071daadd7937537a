// What one session has told the daemon about its functions. tierup.proto documents the fields.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "regions/packed_body.h"
#include "regions/packed_function.h"
#include "regions/region.h"

namespace tierup {

/// A Point with its live locals as on the wire.
struct PackedPoint {
  uint32_t offset = 0;
  std::string live;
  uint32_t stackDepth = 0;

  [[nodiscard]] bool isLive(uint32_t local) const {
    return local / 8 < live.size() &&
           (static_cast<unsigned char>(live[local / 8]) & (1U << (local % 8))) != 0;
  }
  [[nodiscard]] Point unpack() const;
  static PackedPoint pack(const Point& point);
};

struct Postcondition {
  uint32_t slot = 0;
  TypeSet type = 0;
  bool changed = false;
};

struct Arc {
  uint32_t target = 0;
  /// Absent if the client has not counted it.
  std::optional<uint64_t> count;
};

/// What to add to a translation's counts.
struct CountsDelta {
  uint64_t count = 0;
  /// From a position in Translation::arcs to what its count gains.
  std::map<size_t, uint64_t> arcs;
  std::vector<uint64_t> callCounts;
};

struct Translation {
  uint32_t offset = 0;
  /// Ascending by slot. `accepts` is never 0.
  std::vector<Precondition> preconditions;
  std::vector<Postcondition> postconditions;
  PackedBody body;
  uint64_t count = 0;
  /// One for each offset that a `goto` names, ascending.
  std::vector<Arc> arcs;
  /// The indices of the body's `inline_call` and `inline_tail` ops.
  std::vector<uint32_t> callOps;
  /// For the first of `callOps`; the rest take `count`.
  std::vector<uint64_t> callCounts;
  /// The body has a `return` or a `tail_native`, so its arcs need not add up to its count.
  bool mayReturn = false;

  /// Counts stop at their largest value.
  void add(const CountsDelta& delta);
};

struct Function {
  uint32_t id = 0;
  std::string name;
  uint32_t locals = 0;
  uint32_t frameSize = 0;
  uint32_t position = 0;
  uint32_t entry = 0;
  std::vector<PackedPoint> points;
  std::vector<Translation> translations;

  /// Null if there is none.
  [[nodiscard]] const PackedPoint* pointAt(uint32_t offset) const;
};

/// Holds only validated functions: wire.h fills it. Not thread-safe.
class Profile {
 public:
  /// It shares nothing with other profiles.
  Profile();
  explicit Profile(PackedFunction::Keep keep) : keep_(std::move(keep)) {}

  /// Null if the function was never sent, or is forgotten. Valid until the next change.
  [[nodiscard]] const PackedFunction* find(uint32_t id) const;
  [[nodiscard]] size_t functionCount() const { return functions_.size(); }
  /// An estimate of the memory that the functions take when all are unpacked.
  [[nodiscard]] size_t bytes() const { return bytes_; }

  /// Replaces the function with the same id. Throws InvalidInput past limits::kProfileBytes.
  void add(const Function& function);
  /// Does nothing if there is no such function.
  void forget(uint32_t id);

 private:
  struct Entry {
    PackedFunction function;
    size_t bytes;
  };

  PackedFunction::Keep keep_;
  std::unordered_map<uint32_t, Entry> functions_;
  size_t bytes_ = 0;
};

struct Request {
  uint64_t id = 0;
  uint32_t function = 0;
  uint32_t offset = 0;
  /// Ascending by slot.
  std::vector<Precondition> liveTypes;
  std::set<uint32_t> compiledOffsets;
  bool acceptsFirstTier = false;
};

}  // namespace tierup
