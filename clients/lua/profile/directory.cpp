#include "clients/lua/profile/directory.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "clients/lua/vm/roster.h"
#include "clients/sdk/translation.h"

namespace tierup::lua {
namespace {

/// Null unless the chunk says that it is from a file.
const char* pathOf(const Proto* proto) {
  const char* source = proto->source != nullptr ? getstr(proto->source) : "";
  return *source == '@' ? source + 1 : nullptr;
}

/// A library is the same wherever it is installed.
uint32_t hashOfFileName(std::string_view path) {
  return std::hash<std::string_view>()(path.substr(path.rfind('/') + 1)) | 1U;
}

std::optional<uint64_t> indexOfConstant(const Proto* proto, const TString* string) {
  for (int index = 0; index < proto->sizek; ++index) {
    if (ttisshrstring(&proto->k[index]) && tsvalue(&proto->k[index]) == string) {
      return index;
    }
  }
  return std::nullopt;
}

/// A class is known by where its methods are, and those that it inherits, whatever their names.
uint32_t markOf(const global_State* g, const Table* table, int depth = 4) {
  constexpr int kMostNodes = 512;
  // One that awaits the sweep may refer to objects that are gone.
  if (depth == 0 || sizenode(table) > kMostNodes || isdead(g, table)) {
    return 1;
  }
  uint32_t mark = table->metatable != nullptr ? 3 * markOf(g, table->metatable, depth - 1) : 0;
  for (const Node& node : std::span(table->node, sizenode(table))) {
    const TValue* value = gval(&node);
    if (ttisLclosure(value)) {
      constexpr uint32_t kSpread = 0x9e3779b1;
      const Proto* proto = clLvalue(value)->p;
      const uint32_t place = ((proto->linedefined << 12U) + proto->sizecode) * kSpread;
      mark += place ^ (place >> 15U);
    } else if (ttistable(value) && keyisshrstr(&node) && keystrval(&node) == g->tmname[TM_INDEX]) {
      mark += 5 * markOf(g, hvalue(value), hvalue(value) == table ? 0 : depth - 1);
    }
  }
  return mark + 1;
}

std::span<tierup_classes::Entry> classesOf(const global_State* g) {
  return g->classes != nullptr ? g->classes->entries : std::span<tierup_classes::Entry>();
}

}  // namespace

bool isFromFile(const Proto* proto) { return pathOf(proto) != nullptr; }

// It leaves out strings, since a hash would confirm a guess at one.
uint64_t fingerprintOf(const Proto* proto) {
  uint64_t numbers = (static_cast<uint64_t>(proto->linedefined) << 8U) + proto->sizeupvalues;
  for (const TValue& constant : std::span(proto->k, proto->sizek)) {
    numbers = ttisnumber(&constant) ? (numbers * 31) + constant.value_.i : numbers;
  }
  return sdk::fingerprintOf(
      {{reinterpret_cast<const char*>(proto->code), proto->sizecode * sizeof(Instruction)},
       {reinterpret_cast<const char*>(&numbers), sizeof numbers}});
}

uint32_t publicFileOf(const Proto* proto) {
  const char* path = pathOf(proto);
  return path != nullptr && tierup_is_file(path) ? hashOfFileName(path) : 0;
}

void Directory::catchUp() {
  std::vector<Proto*> loaded;
  for (Proto* proto = g_->protos; proto != nullptr; proto = proto->next_listed) {
    loaded.push_back(proto);
  }
  for (; !loaded.empty(); loaded.pop_back()) {
    moveToList(loaded.back(), protos_[loaded.back()->linedefined % protos_.size()]);
  }
}

ProtoName Directory::nameOf(const Proto* proto) {
  return {fingerprintOf(proto), static_cast<uint32_t>(proto->linedefined), publicFileOf(proto)};
}

Proto* Directory::find(const ProtoName& name, const Proto* near) {
  constexpr int kMostCopies = 8;
  catchUp();
  Proto* newest = nullptr;
  int copies = 0;
  for (Proto* proto = protos_[name.line % protos_.size()]; proto != nullptr && copies < kMostCopies;
       proto = proto->next_listed) {
    if (std::cmp_not_equal(proto->linedefined, name.line) || isdead(g_, proto) ||
        (name.file != 0 &&
         (pathOf(proto) == nullptr || hashOfFileName(pathOf(proto)) != name.file)) ||
        fingerprintOf(proto) != name.fingerprint) {
      continue;
    }
    if (proto == near) {
      return proto;
    }
    newest = copies++ == 0 ? proto : newest;
  }
  return newest;
}

Proto* Directory::findRecent(int line, const std::function<bool(const Proto*)>& isWanted) {
  constexpr int kMostTries = 64;
  catchUp();
  Proto*& head = protos_[line % protos_.size()];
  Proto* proto = head;
  for (int tries = 0; proto != nullptr && tries < kMostTries; ++tries, proto = proto->next_listed) {
    if (!isdead(g_, proto) && isWanted(proto)) {
      moveToList(proto, head);
      return proto;
    }
  }
  return nullptr;
}

ClassName Directory::nameOf(const Table* table) const {
  const std::span classes = classesOf(g_);
  const auto own = std::ranges::find(classes, table, &tierup_classes::Entry::table);
  ClassName name{markOf(g_, table), own != classes.end() ? own->origin : 0, 0};
  for (auto older = classes.begin(); own != classes.end() && older != own; ++older) {
    name.twins += older->origin == name.origin && markOf(g_, older->table) == name.mark ? 1 : 0;
  }
  return name;
}

Table* Directory::find(const ClassName& name) {
  // Another program may have first used it elsewhere.
  Table* alike = nullptr;
  for (const bool isMarkedAnew : {false, true}) {
    uint32_t twins = 0;
    for (tierup_classes::Entry& entry : classesOf(g_)) {
      if (isMarkedAnew || entry.origin == name.origin) {
        entry.mark = markOf(g_, entry.table);
      }
      if (entry.mark != name.mark || isdead(g_, entry.table)) {
        continue;
      }
      if (entry.origin == name.origin && twins++ == name.twins) {
        return entry.table;
      }
      alike = entry.table;
    }
    if (alike != nullptr) {
      break;
    }
  }
  // Tables with no methods are all alike.
  return name.mark != 1 && name.twins == 0 ? alike : nullptr;
}

LClosure* Directory::findClosure(const ProtoName& name, const Proto* near) {
  const Proto* proto = find(name, near);
  LClosure* closure = proto != nullptr ? proto->closure : nullptr;
  return closure != nullptr && !isdead(g_, closure) ? closure : nullptr;
}

template <typename IndexIn>
std::optional<PartName> Directory::search(const IndexIn& indexIn) {
  catchUp();
  for (const Proto* head : protos_) {
    for (const Proto* proto = head; proto != nullptr; proto = proto->next_listed) {
      if (const std::optional<uint64_t> index = isdead(g_, proto) ? std::nullopt : indexIn(proto)) {
        return PartName{nameOf(proto), *index};
      }
    }
  }
  return std::nullopt;
}

std::optional<PartName> Directory::nameOf(const TString* string, const Proto* likely) {
  if (const auto index = indexOfConstant(likely, string)) {
    return PartName{nameOf(likely), *index};
  }
  // One from the same file is there in every program that has this one.
  const std::optional<PartName> near = search([&](const Proto* proto) {
    return proto->source == likely->source ? indexOfConstant(proto, string) : std::nullopt;
  });
  return near ? near : search([&](const Proto* proto) { return indexOfConstant(proto, string); });
}

// A function that has many closures may have none just then, but one around it has only one.
PartName Directory::nameOf(const UpVal* upvalue, const Proto* owner, uint64_t index) {
  const auto indexIn = [&](const Proto* proto) -> std::optional<uint64_t> {
    const bool isAround = proto->source == owner->source &&
                          proto->linedefined <= owner->linedefined &&
                          proto->lastlinedefined >= owner->lastlinedefined;
    if (!isAround || proto->closures != 1 || proto->closure == nullptr) {
      return std::nullopt;
    }
    const std::span upvalues(&proto->closure->upvals[0], proto->closure->nupvalues);
    const auto found = std::ranges::find(upvalues, upvalue);
    return found != upvalues.end() ? std::optional(found - upvalues.begin()) : std::nullopt;
  };
  const std::optional<PartName> around = owner->closures > 1 ? search(indexIn) : std::nullopt;
  return around ? *around : PartName{nameOf(owner), index};
}

UpVal* Directory::findUpvalue(const PartName& name, const Proto* near) {
  LClosure* closure = findClosure(name.proto, near);
  return closure != nullptr && name.index < closure->nupvalues ? (&closure->upvals[0])[name.index]
                                                               : nullptr;
}

TString* Directory::findConstant(const PartName& name, const Proto* near) {
  const Proto* proto = find(name.proto, near);
  const bool isName = proto != nullptr && std::cmp_less(name.index, proto->sizek) &&
                      ttisshrstring(&proto->k[name.index]);
  return isName ? tsvalue(&proto->k[name.index]) : nullptr;
}

}  // namespace tierup::lua
