// The new objects of a graph, their fields, and how each is used.
#pragma once

#include <cstdint>
#include <vector>

#include "hir/analysis/aliases.h"
#include "hir/graph.h"

namespace tierup::hir {

inline constexpr uint32_t kNoObject = UINT32_MAX;
inline constexpr uint32_t kNoField = UINT32_MAX;

/// A place at a constant offset in an object, or in a part of it with a constant name.
struct Field {
  /// One of the calls that give the part; kNoValue for the object itself.
  ValueId projection = kNoValue;
  /// Its base is that of the first access.
  Location location;
  /// What the allocation leaves there, if a `known` says.
  ValueId known = kNoValue;
  /// The allocations that have that `known`, and those that have it or a store in their own block.
  uint32_t knownCount = 0;
  uint32_t definedCount = 0;
  bool isLoaded = false;
  bool isStored = false;
  /// Paths can disagree on it, so it needs a phi where they merge.
  bool isVariable = false;
  /// It holds a counted reference, or 0.
  bool isOwning = false;
};

/// What the objects that phis link together have in common.
struct Shape {
  /// One of them. The others have the same helper and operands.
  ValueId allocation = kNoValue;
  uint32_t allocations = 0;
  /// That of the hottest allocation.
  double weight = 0;
  std::vector<Field> fields;
  /// The owning fields, in the order in which an object's end releases them.
  std::vector<uint32_t> releaseOrder;
  bool hasPhi = false;
  /// False if the allocations disagree, or fields may overlap.
  bool isValid = true;
};

/// A use that may need the object to exist.
struct ObjectUse {
  enum class Kind : uint8_t {
    Escape,  ///< It does.
    Phi,     ///< Not if the phi is sunk too.
    Held,    ///< A store into `container`, or its barrier. Not if that is sunk for good.
  };
  Kind kind = Kind::Escape;
  ValueId user = kNoValue;
  /// For a phi, the operand's position.
  uint32_t position = 0;
  uint32_t container = kNoObject;
};

/// An `allocate`, or a phi of nothing but objects.
struct Object {
  ValueId id = kNoValue;
  uint32_t shape = 0;
  /// The object itself, then its boxes and its projections.
  std::vector<ValueId> aliases;
  /// What it is the subject of, changes of its count, and the states of exits are not listed.
  std::vector<ObjectUse> uses;
  /// An attempt to sink it has failed.
  bool isKept = false;
};

struct Objects {
  std::vector<Object> all;
  std::vector<Shape> shapes;
  /// By instruction: the object that it is an alias of, and the field that it accesses.
  std::vector<uint32_t> objectByValue;
  std::vector<uint32_t> fieldByAccess;

  [[nodiscard]] uint32_t objectOf(ValueId id) const {
    return index(id) < objectByValue.size() ? objectByValue[index(id)] : kNoObject;
  }
  [[nodiscard]] uint32_t fieldOf(ValueId id) const {
    return index(id) < fieldByAccess.size() ? fieldByAccess[index(id)] : kNoField;
  }
  [[nodiscard]] const Shape& shapeOf(uint32_t object) const { return shapes[all[object].shape]; }
  /// The object that an instruction works on, if that need not exist for it: an access to a field,
  /// a barrier, a `reuse_box`, or a question that no new object answers with yes. Else kNoObject.
  [[nodiscard]] uint32_t subjectOf(const Graph& graph, ValueId id) const;
};

/// The names of parts must be constants at the start of the entry block, where `simplify` puts
/// them.
Objects findObjects(const Graph& graph);

}  // namespace tierup::hir
