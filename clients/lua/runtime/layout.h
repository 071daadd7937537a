// Where native code finds the fields of Lua's objects, and which accesses may overlap.
#pragma once

#include <bit>
#include <cstddef>
#include <optional>

#include "clients/lua/runtime/field_cache.h"
#include "clients/lua/runtime/workspace.h"
#include "clients/lua/vm/lua_core.h"
#include "clients/sdk/translation.h"

namespace tierup::lua {

using sdk::Field;

/// The memory classes.
namespace memory {
enum Class : uint8_t {
  /// Whatever changes one of these sets the frames' traps.
  kConstant,
  /// A signal handler may write it.
  kSignal,
  /// CallInfo records, and the thread's pointers to them and into its stack.
  kFrames,
  /// A table's flags and array limit, which even reading the table may change.
  kHeader,
  /// A table's pointers to its two parts, and the keys of its hash part.
  kLayout,
  kMetatable,
  /// Table values by kind of key: short strings, integers, anything else.
  kField,
  kElement,
  kEntry,
  /// The marks on what code assumes constant.
  kWatch,
  /// The list of open upvalues.
  kOpen,
  /// Each upvalue's pointer to its value.
  kCell,
  /// Stack slots and the values of closed upvalues.
  kStack,
  /// The results of `next`, and the operands of `..`.
  kScratch,
  /// What allocating changes.
  kDebt,
  /// The collector's marks.
  kColor,
};

using sdk::classes;
inline constexpr uint64_t kTableValues = classes(kField, kElement, kEntry);
/// What adding a key may change.
inline constexpr uint64_t kTableGrowth =
    kTableValues | classes(kHeader, kLayout, kWatch, kDebt, kColor);
inline constexpr uint64_t kClosing = classes(kOpen, kCell, kStack, kColor);
}  // namespace memory

inline constexpr int64_t kSlotSize = sizeof(StackValue);
inline constexpr int kSlotShift = 4;

namespace field {
using enum Width;
using enum memory::Class;

inline constexpr Field kThreadTop{I64, kFrames, offsetof(lua_State, top)};
inline constexpr Field kThreadFrame{I64, kFrames, offsetof(lua_State, ci)};
inline constexpr Field kThreadGlobals{I64, kConstant, offsetof(lua_State, l_G)};
inline constexpr Field kThreadStack{I64, kConstant, offsetof(lua_State, stack)};
inline constexpr Field kThreadStackEnd{I64, kConstant, offsetof(lua_State, stack_last)};
inline constexpr Field kThreadCCalls{U16, kConstant, offsetof(lua_State, nCcalls)};
/// The same while inlined frames are pushed.
inline constexpr Field kThreadPushedCCalls{U32, kFrames, offsetof(lua_State, nCcalls)};
inline constexpr Field kThreadStatus{U8, kFrames, offsetof(lua_State, status)};
inline constexpr Field kThreadStackLimit{I64, kFrames, offsetof(lua_State, stack_limit)};
inline constexpr Field kThreadHooks{U32, kSignal, offsetof(lua_State, blocking_hooks)};
inline constexpr Field kThreadHookCount{I32, kFrames, offsetof(lua_State, hookcount)};
inline constexpr Field kThreadOpenUpvalues{I64, kOpen, offsetof(lua_State, openupval)};
inline constexpr Field kThreadToBeClosed{I64, kFrames, offsetof(lua_State, tbclist)};

inline constexpr Field kGlobalDebt{I64, kDebt, offsetof(global_State, GCdebt)};
inline constexpr Field kGlobalPaidBytes{I64, kDebt, offsetof(global_State, totalbytes)};
inline constexpr Field kGlobalStopped{U8, kDebt, offsetof(global_State, gcstp)};
inline constexpr Field kGlobalJit{I64, kConstant, offsetof(global_State, jit)};

inline constexpr Field kJitTypeNames{I64, kConstant, offsetof(tierup_jit, typeNames)};
inline constexpr Field kJitCharacters{I64, kDebt, offsetof(tierup_jit, characters)};
inline constexpr Field kJitOperands{Width::Value, kScratch, offsetof(tierup_jit, operands)};
inline constexpr Field kJitNextKey{Width::Value, kScratch, offsetof(tierup_jit, nextKey)};
inline constexpr Field kJitNextValue{Width::Value, kScratch, offsetof(tierup_jit, nextValue)};

inline constexpr Field kFrameFunction{I64, kFrames, offsetof(CallInfo, func)};
/// The same of the region's own frame, which changes only as the region ends.
inline constexpr Field kRegionSlots{I64, kConstant, offsetof(CallInfo, func)};
inline constexpr Field kFrameTop{I64, kFrames, offsetof(CallInfo, top)};
inline constexpr Field kFramePrevious{I64, kFrames, offsetof(CallInfo, previous)};
inline constexpr Field kFrameNext{I64, kFrames, offsetof(CallInfo, next)};
inline constexpr Field kFrameSavedPc{I64, kFrames, offsetof(CallInfo, u.l.savedpc)};
inline constexpr Field kFrameTrap{U32, kSignal, offsetof(CallInfo, u.l.trap)};
inline constexpr Field kFrameExtraArguments{I32, kConstant, offsetof(CallInfo, u.l.nextraargs)};
inline constexpr Field kPushedExtraArguments{I32, kFrames, offsetof(CallInfo, u.l.nextraargs)};
inline constexpr Field kFrameContinuation{I64, kFrames, offsetof(CallInfo, u.c.k)};
inline constexpr Field kFrameYielded{I32, kFrames, offsetof(CallInfo, u2.nyield)};
inline constexpr Field kFrameWanted{I16, kFrames, offsetof(CallInfo, nresults)};
inline constexpr Field kFrameStatus{U16, kFrames, offsetof(CallInfo, callstatus)};
/// The last two together: the lower half of a frame word.
inline constexpr Field kFrameWord{U32, kFrames, offsetof(CallInfo, nresults)};
static_assert(offsetof(CallInfo, callstatus) == offsetof(CallInfo, nresults) + 2);

inline constexpr Field kObjectTag{U8, kConstant, offsetof(GCObject, tt)};
inline constexpr Field kMarks{U8, kColor, offsetof(GCObject, marked)};

inline constexpr Field kClosureProto{I64, kConstant, offsetof(LClosure, p)};
inline constexpr Field kClosureUpvalues{I64, kConstant, offsetof(LClosure, upvals)};
inline constexpr Field kClosureFunction{I64, kConstant, offsetof(CClosure, f)};
inline constexpr Field kProtoParameters{U8, kConstant, offsetof(Proto, numparams)};
inline constexpr Field kProtoRegisters{U8, kConstant, offsetof(Proto, maxstacksize)};
inline constexpr Field kProtoIsVararg{U8, kConstant, offsetof(Proto, is_vararg)};
inline constexpr Field kProtoSites{I64, kFrames, offsetof(Proto, sites)};
inline constexpr Field kSiteCode{I64, kFrames, offsetof(tierup_site, code)};
inline constexpr Field kProtoEntry{I64, kFrames, offsetof(Proto, entry)};
inline constexpr Field kUpvalueCell{I64, kCell, offsetof(UpVal, v)};
inline constexpr Field kUpvalueWatched{U8, kWatch, offsetof(UpVal, watched)};

inline constexpr Field kStringHash{U32, kConstant, offsetof(TString, hash)};
inline constexpr Field kStringShortLength{U8, kConstant, offsetof(TString, shrlen)};
inline constexpr Field kStringLongLength{I64, kConstant, offsetof(TString, u.lnglen)};
inline constexpr Field kStringBytes{U8, kConstant, offsetof(TString, contents)};

inline constexpr Field kTableFlags{U8, kHeader, offsetof(Table, flags)};
inline constexpr Field kTableLimit{U32, kHeader, offsetof(Table, alimit)};
inline constexpr Field kTableLogNodes{U8, kLayout, offsetof(Table, lsizenode)};
inline constexpr Field kTableArray{I64, kLayout, offsetof(Table, array)};
inline constexpr Field kTableNodes{I64, kLayout, offsetof(Table, node)};
inline constexpr Field kTableShape{I64, kLayout, offsetof(Table, shape)};
inline constexpr Field kTableMetatable{I64, kMetatable, offsetof(Table, metatable)};
inline constexpr Field kNodeKey{I64, kLayout, offsetof(Node, u.key_val)};
inline constexpr Field kNodeKeyTag{U8, kLayout, offsetof(Node, u.key_tt)};
inline constexpr Field kNodeNext{I32, kLayout, offsetof(Node, u.next)};
inline constexpr Field kNodePresized{U8, kLayout, offsetof(Node, u.presized)};
inline constexpr Field kNodeWatched{U8, kWatch, offsetof(Node, u.watched)};

/// A helper that counts as writing nothing changes these.
inline constexpr Field kCachedShape{I64, kSignal, offsetof(FieldCache, shape)};
inline constexpr Field kCachedOffset{I64, kSignal, offsetof(FieldCache, offset)};
inline constexpr Field kCachedShapeWithout{I64, kSignal, offsetof(FieldCache, shapeWithout)};

inline constexpr Field kFieldValue{Width::Value, kField};
inline constexpr Field kElementValue{Width::Value, kElement};
inline constexpr Field kEntryValue{Width::Value, kEntry};
/// For a slot of any of those three classes, straight after the call that found it. That call reads
/// them all, so earlier stores stay before it, and it writes this class, so the load stays after.
inline constexpr Field kAnyValue{Width::Value, kHeader};
inline constexpr Field kStackValue{Width::Value, kStack};
}  // namespace field

/// The state's tierup_jit.
inline sdk::Val loadJit(sdk::Emitter& e) {
  return e.load(field::kGlobalJit, e.load(field::kThreadGlobals, e.context()));
}

/// An inlined frame's word has its wanted results, then its status, and in its upper half one more
/// than its extra arguments, or 0 if its function is not a vararg one.
inline constexpr int kStatusShift = 16;
inline constexpr int kExtraArgumentsShift = 32;
constexpr int64_t frameWord(int wanted, int status, std::optional<int> extraArguments) {
  return static_cast<uint16_t>(wanted) | (int64_t{status} << kStatusShift) |
         (int64_t{extraArguments.value_or(-1) + 1} << kExtraArgumentsShift);
}
/// In a sum of words, the handlers are counted in the bits from theirs up to the upper half.
inline constexpr int kHandlerShift = kStatusShift + std::countr_zero(unsigned{TIERUP_HANDLER});
inline constexpr int kMostInlinedFrames = (1 << (kExtraArgumentsShift - kHandlerShift)) - 1;

}  // namespace tierup::lua
