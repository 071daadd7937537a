#include "clients/lua/profile/constructors.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace tierup::lua {
namespace {

/// A table with more is a dictionary, not a record.
constexpr int kMostFields = 32;
constexpr size_t kMostNames = 96;
constexpr uint32_t kFewestTables = 3;
constexpr uint32_t kMostTables = 48;

}  // namespace

void LaterFields::follow(const Table* table) {
  count();
  followed_ = tables_ < kMostTables ? table : nullptr;
}

void LaterFields::dropIfDead() {
  if (followed_ != nullptr && iswhite(followed_)) {
    count();
  }
}

void LaterFields::count() {
  const Table* table = std::exchange(followed_, nullptr);
  if (table == nullptr) {
    return;
  }
  ++tables_;
  const auto isField = [](const Node& node) { return isempty(gval(&node)) || keyisshrstr(&node); };
  const Node* end = gnode(table, sizenode(table));
  if (table->alimit != 0 || sizenode(table) > kMostFields ||
      !std::all_of<const Node*>(table->node, end, isField)) {
    return;
  }
  for (const Node* node = table->node; node != end && counts_.size() < kMostNames; ++node) {
    if (!isempty(gval(node))) {
      ++counts_[std::string(getstr(keystrval(node)), keystrval(node)->shrlen)];
    }
  }
}

std::vector<std::string> LaterFields::usualNames() const {
  std::vector<std::string> names;
  for (const auto& [name, count] : counts_) {
    if (tables_ >= kFewestTables && 3 * count >= 2 * tables_) {
      names.push_back(name);
    }
  }
  return names;
}

void LaterFields::transfer(tierup_note* note,
                           const std::function<void(std::optional<std::string>&)>& transferName) {
  const std::vector<std::string> before = usualNames();
  auto count = static_cast<uint32_t>(before.size());
  tierup_note_number(note, &count);
  std::vector<std::string> names;
  for (size_t n = 0; n < std::min<size_t>(count, kMostNames); ++n) {
    std::optional<std::string> name = n < before.size() ? std::optional(before[n]) : std::nullopt;
    transferName(name);
    if (name) {
      names.push_back(*name);
    }
  }
  if (names != before) {
    followed_ = nullptr;
    tables_ = kMostTables;
    counts_.clear();
    for (const std::string& name : names) {
      counts_[name] = kMostTables;
    }
  }
}

bool makesRecord(const Proto* proto, int pc) {
  const Instruction* start = proto->code + pc;
  const Instruction* end = proto->code + proto->sizecode;
  // An OP_SETLIST belongs to the last constructor in its register.
  const Instruction* next = std::find_if(start + 1, end, [&](Instruction i) {
    return (GET_OPCODE(i) == OP_NEWTABLE || GET_OPCODE(i) == OP_SETLIST) &&
           GETARG_A(i) == GETARG_A(*start);
  });
  return next == end || GET_OPCODE(*next) == OP_NEWTABLE;
}

}  // namespace tierup::lua
