// Names a state's functions, classes and field names in words that another process understands,
// even if it runs another program, and finds them by those words.
//
// A daemon stores the words, so they hold no string, nor a hash of one, but for the name of a file
// that exists. An object is described by its code. Where two are alike the wrong one may be found,
// which costs speed only.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// Whether the chunk says that it is from a file.
bool isFromFile(const Proto* proto);
/// The same in each process for a function that has not been edited.
uint64_t fingerprintOf(const Proto* proto);
/// A hash of the last part of its file's name; 0 for code that is not from a file.
uint32_t publicFileOf(const Proto* proto);

struct ProtoName {
  uint64_t fingerprint;
  uint32_t line;
  uint32_t file;
};

struct ClassName {
  /// Of its methods.
  uint32_t mark;
  /// As in the roster.
  uint32_t origin;
  /// How many older ones have the same two.
  uint32_t twins;
};

/// A constant of some function, or an upvalue of any of its closures.
struct PartName {
  ProtoName proto;
  uint64_t index;
};

class Directory {
 public:
  explicit Directory(global_State* g) : g_(g) {}

  static ProtoName nameOf(const Proto* proto);
  /// Of several, `near` or else the newest. Null if there is none.
  Proto* find(const ProtoName& name, const Proto* near);
  /// One of the last few that were loaded or found, and start at a line.
  Proto* findRecent(int line, const std::function<bool(const Proto*)>& isWanted);
  LClosure* findClosure(const ProtoName& name, const Proto* near);

  ClassName nameOf(const Table* table) const;
  Table* find(const ClassName& name);

  /// Nothing if the string is only data.
  std::optional<PartName> nameOf(const TString* string, const Proto* likely);
  TString* findConstant(const PartName& name, const Proto* near);

  /// The owner's closures have it at this index.
  PartName nameOf(const UpVal* upvalue, const Proto* owner, uint64_t index);
  UpVal* findUpvalue(const PartName& name, const Proto* near);

 private:
  /// Files the prototypes that were loaded since the last call.
  void catchUp();
  /// The first part that `indexIn(proto)` finds in some prototype.
  template <typename IndexIn>
  std::optional<PartName> search(const IndexIn& indexIn);

  global_State* g_;
  /// Lists, by first line.
  std::array<Proto*, 256> protos_{};
};

}  // namespace tierup::lua
