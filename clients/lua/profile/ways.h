// Ways through the heap, from a running function to an object, that another process can follow.
//
// A daemon stores them, so they hold no string, nor a hash of one. A field is the position of its
// key among the function's constants. Failing that it is "any field", and marks, which depend on
// code alone, tell the object from the others that such a way leads to.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "clients/lua/profile/function.h"

namespace tierup::lua {

struct Step {
  enum Kind : char {
    kRegister = 'r',
    kRegistry = 'g',
    kUpvalue = 'u',
    kContent = 'c',
    kPrototype = 'p',
    kNested = 'n',
    kMetatable = 'm',
    kElement = 'e',
    kNamedField = 'f',
    kAnyField = 'a',
    kConstant = 'k',
  };
  Kind kind{};
  uint32_t index = 0;
  /// That of the object that it leads to; 0 for any.
  uint32_t mark = 0;
};
using Way = std::vector<Step>;

std::string encodeWay(const Way& way);
Way decodeWay(std::string_view bytes);

/// Null unless the way leads to exactly one object of this type.
GCObject* follow(const Function& root, const Way& way, lu_byte type);

/// Breadth first, so that the ways are short.
class WayFinder {
 public:
  explicit WayFinder(const Function& root) : root_(root) {}

  /// Nothing if the object is out of reach, or cannot be told from another.
  std::optional<Way> wayTo(GCObject* goal);
  /// To a string as a constant of some function: one of `likely` if it can.
  std::optional<Way> wayToConstant(const TString* goal, std::span<GCObject* const> likely);

 private:
  struct Edge {
    GCObject* from;
    Step step;
    const TString* key;
  };

  /// Reaches the parts of one more object. False if there is none, or the search has given up.
  bool expand();

  const Function& root_;
  std::vector<GCObject*> queue_{nullptr};
  size_t next_ = 0;
  std::unordered_map<GCObject*, Edge> reached_;
};

}  // namespace tierup::lua
