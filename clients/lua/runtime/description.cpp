#include "clients/lua/runtime/description.h"

#include <array>
#include <string_view>

#include "clients/lua/runtime/allocators.h"
#include "clients/lua/runtime/calls.h"
#include "clients/lua/runtime/closures.h"
#include "clients/lua/runtime/execute.h"
#include "clients/lua/runtime/frames.h"
#include "clients/lua/runtime/new_tables.h"
#include "clients/lua/runtime/routines.h"
#include "clients/lua/runtime/scalars.h"
#include "clients/lua/runtime/searches.h"
#include "clients/lua/runtime/strings.h"
#include "clients/lua/runtime/tables.h"

namespace tierup::lua {
namespace {

using namespace memory;

/// In the order of memory::Class.
constexpr auto kClasses = std::to_array<tierup_memory_class>({
    {"constant", true, false},
    {"signal", false, true},
    {"frames"},
    {"header"},
    {"layout"},
    {"metatable"},
    {"field"},
    {"element"},
    {"entry"},
    {"watch"},
    {"open"},
    {"cell"},
    {"stack"},
    {"scratch"},
    {"debt"},
    {"color"},
});
static_assert(kClasses.size() == kColor + 1);

using enum sdk::Role;
using sdk::addressOf;
constexpr uint64_t kNone = 0;

constexpr uint32_t number(Helper helper) { return static_cast<uint32_t>(helper); }

void addRoutine(tierup_vm* vm, Helper id, tierup_helper helper, void (*emitBody)(Emitter&)) {
  helper.has_fresh_part = id == Helper::FindField;
  helper.fresh_part = static_cast<uint32_t>(Leaf::Absent);
  sdk::addHelper(vm, helper, emitBody);
}

}  // namespace

const tierup_description kDescription{
    .name = LUA_RELEASE,
    .types = kLeafTypes.data(),
    .type_count = kLeafTypes.size(),
    .missing_type = static_cast<uint32_t>(Leaf::Nil),
    .slot_size = kSlotSize,
    .payload_offset = offsetof(TValue, value_),
    .tag_offset = offsetof(TValue, tt_),
    .classes = kClasses.data(),
    .class_count = kClasses.size(),
    .save_position = number(Helper::SavePosition),
    .push_frame = number(Helper::PushFrame),
    .restore_frame = number(Helper::RestoreFrame),
    .link = number(Helper::Link),
    .skipped_allocation = number(Helper::SkippedAllocation),
    .interrupt_offset = offsetof(lua_State, blocking_hooks),
    .interrupt_mask = UINT32_MAX,
};

void addHelpers(tierup_vm* vm) {
  tierup_limit_inlining(vm, kMostInlinedFrames);
  tierup_allow_reloads(vm);
#define TIERUP_C(name, text, parameters, result, role, reads, writes, isCold, function) \
  sdk::addHelper(vm, {text, parameters, result, role, reads, writes, addressOf(function), isCold});
#define TIERUP_ROUTINE(name, text, parameters, result, role, reads, writes, body, twin)          \
  addRoutine(vm, Helper::name, {text, parameters, result, role, reads, writes, addressOf(twin)}, \
             body);
#include "clients/lua/runtime/helpers.def"
#undef TIERUP_C
#undef TIERUP_ROUTINE
}

}  // namespace tierup::lua
