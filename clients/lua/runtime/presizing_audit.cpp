#include "clients/lua/runtime/presizing_audit.h"

#include <new>

#include "clients/sdk/tierup_journal.h"

namespace tierup::lua {
namespace {

constexpr size_t kNodesPerSample = 1024;
constexpr size_t kAllowedBytes = size_t{256} << 10U;
constexpr size_t kFurtherBytes = size_t{512} << 10U;
constexpr size_t kHeapFraction = 256;

}  // namespace

size_t PresizingAudit::Sample::wastedBytes() const {
  const size_t wasted = table->node->u.presized != 0 ? sizenode(table) - nodesInLua(table) : 0;
  return kNodesPerSample * sizeof(Node) * wasted / spareNodes;
}

void PresizingAudit::sample(const global_State* g, const TableTemplate& model, const Table* table) {
  // Uneven gaps do not fall into step with the program.
  g->jit->nodesToNextSample = static_cast<int64_t>(random_() % (2 * kNodesPerSample));
  const TableTemplate* suspect =
      lastModel_ != nullptr && samples_.back().wastedBytes() != 0 ? lastModel_ : nullptr;
  size_t waste = 0;
  std::erase_if(samples_, [&](const Sample& each) {
    const size_t bytes = each.wastedBytes();
    waste += bytes;
    return bytes == 0;
  });
  try {
    samples_.push_back({table, model.spareNodes});
    lastModel_ = &model;
  } catch (const std::bad_alloc&) {
    lastModel_ = nullptr;
  }
  const size_t allowed = kAllowedBytes + (gettotalbytes(g) / kHeapFraction);
  if (suspect != nullptr && waste > allowed) {
    tierup_symbol_kill_because(vm_, waste > allowed + kFurtherBytes ? symbol_ : suspect->symbol,
                               "tables stopped getting their constructor's usual fields", nullptr);
  }
}

void PresizingAudit::dropDeadTables() {
  if (!samples_.empty() && iswhite(samples_.back().table)) {
    lastModel_ = nullptr;
  }
  std::erase_if(samples_, [](const Sample& each) { return iswhite(each.table); });
}

void PresizingAudit::forget(const TableTemplate& model) {
  lastModel_ = lastModel_ == &model ? nullptr : lastModel_;
}

}  // namespace tierup::lua
