// Where native code finds the fields of CPython's objects, and which accesses may overlap.
#pragma once

#include <cstddef>

#include "clients/python/runtime/frame.h"
#include "clients/sdk/translation.h"

namespace tierup::python {

using sdk::Field;

/// The memory classes.
namespace memory {
enum Class : uint8_t {
  /// What stays as it is for as long as its object lives.
  kConstant,
  kSignal,
  /// Native frames, and the thread's record of its own.
  kFrames,
  /// Reference counts and the allocator.
  kHeap,
  /// What only Python code or the C API changes: classes, functions, instances' dictionaries.
  kType,
  kAttribute,
  /// How many attributes an instance has.
  kOrder,
  kCell,
  /// A list's size, capacity and pointer to its items.
  kListShape,
  kItem,
  /// The keys of dictionaries and sets, and their sizes.
  kKeys,
  /// The values of dictionaries.
  kEntry,
  kIterator,
  /// A generator's state and slots, and the thread's chain of handled exceptions.
  kGenerator,
};
using sdk::classes;
/// All that a comparison or a lookup may read.
inline constexpr uint64_t kContents = classes(kType, kAttribute, kListShape, kItem, kKeys, kEntry);
}  // namespace memory

inline constexpr int64_t kSlotSize = sizeof(Value);
inline constexpr int kPointerShift = 3;

namespace field {
using enum Width;
using enum memory::Class;

inline constexpr Field kThreadFrame{I64, kFrames, offsetof(PyThreadState, current_frame)};
inline constexpr Field kThreadDepthLimit{I32, kFrames, offsetof(PyThreadState, py_recursion_limit)};
inline constexpr Field kSegmentStackLimit{I64, kFrames, offsetof(Segment, stackLimit)};
inline constexpr Field kFunctionEntry{I64, kFrames, offsetof(Function, entry)};
inline constexpr Field kFrameCaller{I64, kFrames, offsetof(Frame, caller)};
inline constexpr Field kFramePosition{I64, kFrames, offsetof(Frame, position)};
inline constexpr Field kFrameShown{I64, kFrames, offsetof(Frame, shown)};
inline constexpr Field kFrameDepth{I32, kFrames, offsetof(Frame, depth)};
/// The depth, and a clear trap.
inline constexpr Field kFrameDepthAndTrap{I64, kFrames, offsetof(Frame, depth)};
inline constexpr Field kFrameTrap{U32, kSignal, offsetof(Frame, trap)};
inline constexpr Field kSlot{Width::Value, kFrames};

inline constexpr Field kCount{I32, kHeap, offsetof(PyObject, ob_refcnt)};
/// For a comparison with a built-in type, whose instances cannot change their class.
inline constexpr Field kBuiltinType{I64, kConstant, offsetof(PyObject, ob_type)};
inline constexpr Field kObjectType{I64, kType, offsetof(PyObject, ob_type)};
inline constexpr Field kTypeVersion{U32, kType, offsetof(PyTypeObject, tp_version_tag)};
inline constexpr Field kTypeFlags{I64, kType, offsetof(PyTypeObject, tp_flags)};
inline constexpr Field kSharedNameCount{I64, kType, offsetof(PyDictKeysObject, dk_nentries)};
/// From the offset that the class has for it.
inline constexpr Field kInstanceDict{I64, kType};
/// From an instance's inline values.
inline constexpr Field kValuesValid{U8, kType, offsetof(PyDictValues, valid)};
inline constexpr Field kValuesCapacity{U8, kType, offsetof(PyDictValues, capacity)};
inline constexpr Field kValuesSize{U8, kOrder, offsetof(PyDictValues, size)};
/// Native code only writes it.
inline constexpr Field kValuesOrder{U8, kHeap, offsetof(PyDictValues, values)};
inline constexpr Field kAttributeValue{I64, kAttribute};
inline constexpr Field kWrappedFunction{I64, kType, offsetof(MethodWrapper, callable)};
inline constexpr Field kPropertyGetter{I64, kType, offsetof(Property, getter)};
inline constexpr Field kPropertySetter{I64, kType, offsetof(Property, setter)};

inline constexpr Field kIntTag{I64, kConstant, offsetof(PyLongObject, long_value.lv_tag)};
inline constexpr Field kIntDigit{U32, kConstant, offsetof(PyLongObject, long_value.ob_digit)};
/// It changes only when its box is used again, as a new object.
inline constexpr Field kFloatValue{F64, kConstant, offsetof(PyFloatObject, ob_fval)};

inline constexpr Field kStringLength{I64, kConstant, offsetof(PyASCIIObject, length)};
/// Bits 0 and 1 say whether it is interned, which it may come to be later; bits 5 and 6 whether it
/// is compact and ASCII.
inline constexpr Field kStringState{U8, kConstant, offsetof(PyASCIIObject, state)};
inline constexpr int64_t kInternedBits = 3;
inline constexpr int64_t kCompactAsciiBits = 0x60;
inline constexpr Field kAsciiCharacter{U8, kConstant, sizeof(PyASCIIObject)};
inline constexpr Field kByte{U8, kConstant, offsetof(PyBytesObject, ob_sval)};

/// Of a tuple or a bytes object.
inline constexpr Field kFixedSize{I64, kConstant, offsetof(PyVarObject, ob_size)};
inline constexpr Field kTupleItem{I64, kConstant, offsetof(PyTupleObject, ob_item)};
inline constexpr Field kListSize{I64, kListShape, offsetof(PyVarObject, ob_size)};
inline constexpr Field kListItems{I64, kListShape, offsetof(PyListObject, ob_item)};
inline constexpr Field kListCapacity{I64, kListShape, offsetof(PyListObject, allocated)};
inline constexpr Field kByteArrayStart{I64, kListShape, offsetof(PyByteArrayObject, ob_start)};
inline constexpr Field kByteArrayItem{U8, kItem};
inline constexpr Field kListItem{I64, kItem};
inline constexpr Field kSetSize{I64, kKeys, offsetof(PySetObject, used)};
inline constexpr Field kDictSize{I64, kKeys, offsetof(PyDictObject, ma_used)};
inline constexpr Field kDictWatchers{U8, kType, offsetof(PyDictObject, _ma_watcher_tag)};
inline constexpr Field kDictKeys{I64, kKeys, offsetof(PyDictObject, ma_keys)};
inline constexpr Field kKeysKind{U8, kKeys, offsetof(PyDictKeysObject, dk_kind)};
inline constexpr Field kKeysLogIndexBytes{U8, kKeys,
                                          offsetof(PyDictKeysObject, dk_log2_index_bytes)};
inline constexpr Field kKeysEntries{I64, kKeys, offsetof(PyDictKeysObject, dk_nentries)};
inline constexpr Field kEntryKey{I64, kKeys};
inline constexpr Field kEntryValue{I64, kEntry};
inline constexpr Field kCellContent{I64, kCell, offsetof(PyCellObject, ob_ref)};

inline constexpr Field kFunctionCode{I64, kType, offsetof(PyFunctionObject, func_code)};
inline constexpr Field kFunctionDefaults{I64, kType, offsetof(PyFunctionObject, func_defaults)};
inline constexpr Field kFunctionKeywordDefaults{I64, kType,
                                                offsetof(PyFunctionObject, func_kwdefaults)};
inline constexpr Field kFunctionGlobals{I64, kConstant, offsetof(PyFunctionObject, func_globals)};
inline constexpr Field kFunctionBuiltins{I64, kConstant, offsetof(PyFunctionObject, func_builtins)};
inline constexpr Field kFunctionClosure{I64, kConstant, offsetof(PyFunctionObject, func_closure)};
inline constexpr Field kMethodFunction{I64, kConstant, offsetof(PyMethodObject, im_func)};
inline constexpr Field kMethodSelf{I64, kConstant, offsetof(PyMethodObject, im_self)};

/// Any field of an iterator that changes, by way of the `field_at` projection.
inline constexpr Field kIteratorField{I64, kIterator};
inline constexpr Field kRangeStep{I64, kConstant, offsetof(_PyRangeIterObject, step)};
inline constexpr Field kEnumerateIterator{I64, kConstant, offsetof(Enumerate, iterator)};
inline constexpr Field kZipSize{I64, kConstant, offsetof(Zip, size)};
inline constexpr Field kZipIterators{I64, kType, offsetof(Zip, iterators)};
inline constexpr Field kZipIsStrict{U32, kType, offsetof(Zip, isStrict)};

inline constexpr int64_t kParked = offsetof(PyGenObject, gi_iframe);
inline constexpr int64_t kHandled = offsetof(PyGenObject, gi_exc_state);
inline constexpr Field kGeneratorCode{I64, kConstant, kParked + offsetof(PyFrame, f_executable)};
inline constexpr Field kGeneratorGlobals{I64, kConstant, kParked + offsetof(PyFrame, f_globals)};
inline constexpr Field kGeneratorBuiltins{I64, kConstant, kParked + offsetof(PyFrame, f_builtins)};
inline constexpr Field kGeneratorState{I8, kGenerator, offsetof(PyGenObject, gi_frame_state)};
inline constexpr Field kGeneratorPosition{I64, kGenerator, kParked + offsetof(PyFrame, instr_ptr)};
inline constexpr Field kGeneratorTop{I64, kGenerator, kParked + offsetof(PyFrame, stackpointer)};
inline constexpr Field kGeneratorSlot{I64, kGenerator, kParked + offsetof(PyFrame, localsplus)};
inline constexpr Field kGeneratorOuterHandled{I64, kGenerator,
                                              kHandled + offsetof(_PyErr_StackItem, previous_item)};
inline constexpr Field kThreadHandled{I64, kGenerator, offsetof(PyThreadState, exc_info)};
inline constexpr Field kHandledException{I64, kGenerator, offsetof(_PyErr_StackItem, exc_value)};
inline constexpr Field kObjectFlags{U16, kConstant, offsetof(PyObject, ob_flags)};
}  // namespace field

}  // namespace tierup::python
