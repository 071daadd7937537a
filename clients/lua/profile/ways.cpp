#include "clients/lua/profile/ways.h"

#include <algorithm>
#include <cstring>

#include "clients/lua/profile/jit.h"

namespace tierup::lua {
namespace {

/// A search gives up after this many objects, and looks this far into each table.
constexpr size_t kMostObjects = 3000;
constexpr int kMostNodes = 512;

GCObject* objectIn(const TValue* value) { return iscollectable(value) ? gcvalue(value) : nullptr; }

std::span<const Node> nodesOf(const Table* table) {
  return {table->node, static_cast<size_t>(std::min(sizenode(table), kMostNodes))};
}

/// Null unless that constant is a short string.
TString* nameAt(const Proto* proto, uint32_t index) {
  const bool isName = std::cmp_less(index, proto->sizek) && ttisshrstring(&proto->k[index]);
  return isName ? tsvalue(&proto->k[index]) : nullptr;
}

std::optional<uint32_t> indexOfName(const Proto* proto, const TString* name) {
  for (uint32_t index = 0; std::cmp_less(index, proto->sizek); ++index) {
    if (nameAt(proto, index) == name) {
      return index;
    }
  }
  return std::nullopt;
}

template <typename Visit>
void forEachPartOf(const Table* table, const Visit& visit) {
  constexpr uint32_t kFirstElements = 4;
  visit({Step::kMetatable}, reinterpret_cast<GCObject*>(table->metatable), nullptr);
  for (uint32_t n = 0; n < std::min(luaH_realasize(table), kFirstElements); ++n) {
    visit({Step::kElement, n}, objectIn(&table->array[n]), nullptr);
  }
  for (const Node& node : nodesOf(table)) {
    if (iscollectable(gval(&node)) && keyisshrstr(&node)) {
      visit({Step::kAnyField}, gcvalue(gval(&node)), keystrval(&node));
    }
  }
}

/// The start of every way, which is null, has the parts of the root's innermost frame.
/// `visit(step, part, key)` gets a key only for a field.
template <typename Visit>
void forEachPart(const Function& root, GCObject* object, const Visit& visit) {
  const auto visitAt = [&](Step::Kind kind, int index, void* part) {
    visit({kind, static_cast<uint32_t>(index)}, static_cast<GCObject*>(part), nullptr);
  };
  if (object == nullptr) {
    const lua_State* L = root.jit.thread;
    const CallInfo* ci = L->ci;
    while (ci != nullptr && !(isLua(ci) && ci_func(ci)->p == root.proto)) {
      ci = ci->previous;
    }
    for (int n = 0; ci != nullptr && ci->func.p + n < ci->top.p; ++n) {
      if (n <= root.proto->numparams ||
          luaF_getlocalname(root.proto, n, pcRel(ci->u.l.savedpc, root.proto)) != nullptr) {
        visitAt(Step::kRegister, n, objectIn(s2v(ci->func.p + n)));
      }
    }
    visitAt(Step::kRegistry, 0, objectIn(&G(L)->l_registry));
  } else if (object->tt == LUA_VLCL) {
    LClosure* closure = gco2lcl(object);
    visitAt(Step::kPrototype, 0, closure->p);
    for (int n = 0; n < closure->nupvalues; ++n) {
      visitAt(Step::kUpvalue, n, (&closure->upvals[0])[n]);
    }
  } else if (object->tt == LUA_VUPVAL) {
    visitAt(Step::kContent, 0, objectIn(gco2upv(object)->v.p));
  } else if (object->tt == LUA_VPROTO) {
    for (int n = 0; n < gco2p(object)->sizep; ++n) {
      visitAt(Step::kNested, n, gco2p(object)->p[n]);
    }
  } else if (object->tt == LUA_VTABLE) {
    forEachPartOf(gco2t(object), visit);
  }
}

/// Whether a way may go through an object. A weak table may still hold one that is about to go.
bool isPassable(const Function& root, const GCObject* object) {
  return object != nullptr && novariant(object->tt) != LUA_TSTRING &&
         !isdead(G(root.jit.mainThread()), object);
}

/// Every candidate is marked, so it takes in only the start of a long function.
uint32_t markOfCode(const Proto* proto) {
  constexpr int kMostInstructions = 16;
  const std::string_view start(reinterpret_cast<const char*>(proto->code),
                               std::min(proto->sizecode, kMostInstructions) * sizeof(Instruction));
  return std::hash<std::string_view>()(start) + (static_cast<size_t>(proto->linedefined) << 12U) +
         proto->sizecode;
}

/// A class is known by its methods and by those that it inherits, whatever their names.
uint32_t markOfClass(const Function& root, const Table* table, int depth) {
  if (depth == 0 || sizenode(table) > kMostNodes) {
    return 1;
  }
  const TString* index = G(root.jit.mainThread())->tmname[TM_INDEX];
  uint32_t mark =
      table->metatable != nullptr ? 3 * markOfClass(root, table->metatable, depth - 1) : 0;
  for (const Node& node : nodesOf(table)) {
    GCObject* value = objectIn(gval(&node));
    if (!isPassable(root, value)) {
      continue;
    }
    if (value->tt == LUA_VLCL) {
      mark += markOfCode(gco2lcl(value)->p);
    } else if (value->tt == LUA_VTABLE && keyisshrstr(&node) && keystrval(&node) == index) {
      mark += 5 * markOfClass(root, gco2t(value), gco2t(value) == table ? 0 : depth - 1);
    }
  }
  return mark + 1;
}

uint32_t markOf(const Function& root, GCObject* object) {
  constexpr int kInheritanceDepth = 4;
  switch (object->tt) {
    case LUA_VLCL:
      return markOfCode(gco2lcl(object)->p);
    case LUA_VTABLE:
      return markOfClass(root, gco2t(object), kInheritanceDepth);
    default:
      return 0;
  }
}

std::vector<GCObject*> take(const Function& root, Step wanted, std::span<GCObject* const> objects) {
  const bool isNamed = wanted.kind == Step::kNamedField;
  const TString* name = isNamed ? nameAt(root.proto, wanted.index) : nullptr;
  std::vector<GCObject*> parts;
  for (GCObject* object : objects) {
    if (wanted.kind == Step::kConstant && object != nullptr && object->tt == LUA_VPROTO) {
      parts.push_back(reinterpret_cast<GCObject*>(nameAt(gco2p(object), wanted.index)));
    }
    forEachPart(root, object, [&](Step step, GCObject* part, const TString* key) {
      const bool isWanted = isNamed ? key != nullptr && key == name
                                    : step.kind == wanted.kind && step.index == wanted.index;
      if (isWanted && isPassable(root, part)) {
        parts.push_back(part);
      }
    });
  }
  std::ranges::sort(parts);
  parts.erase(std::ranges::unique(parts).begin(), parts.end());
  std::erase_if(parts, [&](GCObject* part) {
    return part == nullptr || (wanted.mark != 0 && markOf(root, part) != wanted.mark);
  });
  return parts;
}

constexpr size_t kStepSize = 1 + (2 * sizeof(uint32_t));

}  // namespace

std::string encodeWay(const Way& way) {
  std::string bytes;
  for (const Step& step : way) {
    bytes += static_cast<char>(step.kind);
    for (const uint32_t& number : {step.index, step.mark}) {
      bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
    }
  }
  return bytes;
}

Way decodeWay(std::string_view bytes) {
  Way way;
  for (; bytes.size() >= kStepSize; bytes.remove_prefix(kStepSize)) {
    Step& step = way.emplace_back(Step{static_cast<Step::Kind>(bytes[0])});
    std::memcpy(&step.index, &bytes[1], sizeof step.index);
    std::memcpy(&step.mark, &bytes[1 + sizeof step.index], sizeof step.mark);
  }
  return way;
}

GCObject* follow(const Function& root, const Way& way, lu_byte type) {
  std::vector<GCObject*> objects{nullptr};
  for (const Step step : way) {
    objects = take(root, step, objects);
    if (objects.size() > kMostObjects) {
      return nullptr;
    }
  }
  std::erase_if(objects, [&](GCObject* object) { return object == nullptr || object->tt != type; });
  return objects.size() == 1 ? objects[0] : nullptr;
}

bool WayFinder::expand() {
  if (next_ >= std::min(queue_.size(), kMostObjects)) {
    return false;
  }
  GCObject* from = queue_[next_++];
  forEachPart(root_, from, [&](Step step, GCObject* part, const TString* key) {
    if (isPassable(root_, part) && reached_.try_emplace(part, Edge{from, step, key}).second) {
      queue_.push_back(part);
    }
  });
  return true;
}

std::optional<Way> WayFinder::wayTo(GCObject* goal) {
  while (!reached_.contains(goal)) {
    if (!expand()) {
      return std::nullopt;
    }
  }
  std::vector<GCObject*> objects;
  for (GCObject* object = goal; object != nullptr; object = reached_.at(object).from) {
    objects.insert(objects.begin(), object);
  }
  Way way;
  bool isVague = false;
  for (GCObject* object : objects) {
    const Edge& edge = reached_.at(object);
    const auto name = edge.key != nullptr ? indexOfName(root_.proto, edge.key) : std::nullopt;
    Step& step = way.emplace_back(name ? Step{Step::kNamedField, *name} : edge.step);
    isVague = isVague || step.kind == Step::kAnyField;
    // A table on the way, such as that of the globals, may hold more by now than it will there.
    if (isVague && (object == goal || object->tt != LUA_VTABLE)) {
      step.mark = markOf(root_, object);
    }
  }
  return !isVague || follow(root_, way, goal->tt) == goal ? std::optional(way) : std::nullopt;
}

std::optional<Way> WayFinder::wayToConstant(const TString* goal,
                                            std::span<GCObject* const> likely) {
  const auto wayThrough = [&](GCObject* object) {
    const bool isProto = object != nullptr && object->tt == LUA_VPROTO;
    const auto index = isProto ? indexOfName(gco2p(object), goal) : std::nullopt;
    std::optional<Way> way = index ? wayTo(object) : std::nullopt;
    if (way) {
      way->push_back({Step::kConstant, *index});
    }
    return way;
  };
  for (GCObject* object : likely) {
    if (std::optional<Way> way = wayThrough(object)) {
      return way;
    }
  }
  size_t tried = 0;
  do {
    while (tried < queue_.size()) {
      if (std::optional<Way> way = wayThrough(queue_[tried++])) {
        return way;
      }
    }
  } while (expand());
  return std::nullopt;
}

}  // namespace tierup::lua
