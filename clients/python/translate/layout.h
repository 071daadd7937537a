// Python's values as the compiler knows them, where native code finds the fields of CPython's
// objects, and which accesses may overlap.
#pragma once

#include "clients/python/runtime/callbacks.h"
#include "clients/python/runtime/consumers.h"
#include "clients/python/runtime/text.h"
#include "clients/python/vm/numpy.h"
#include "clients/sdk/translation.h"

namespace tierup::python {

using sdk::Emitter;
using sdk::Field;
using sdk::Label;
using sdk::Likelihood;
using sdk::Val;
using sdk::Variable;

/// The tags of CPython's stack references. Null is a Borrowed 0, and a Position is what some
/// handlers keep on the stack, or a loop's index. An Owned object may be immortal, until it is put
/// in a slot.
enum class Leaf : uint8_t { Owned, Borrowed, Missing, Position };

constexpr uint64_t setOf(Leaf leaf) { return uint64_t{1} << static_cast<unsigned>(leaf); }

enum class BoxKind : uint8_t { Int, Float };

/// The memory classes.
namespace memory {

enum Class : uint8_t {
  /// What stays as it is for as long as its object lives, and the references among that.
  kConstant,
  kConstantPart,
  kSignal,
  /// The headers of frames, and the thread's record of them.
  kFrames,
  /// Reference counts, the allocator and the collector.
  kHeap,
  /// What only Python code or the C API changes: classes, functions, instances' dictionaries.
  kType,
  kAttribute,
  /// Which attributes an instance has, in their order.
  kOrder,
  kCell,
  /// A list's size, capacity and pointer to its items.
  kListShape,
  kItem,
  /// The keys of dictionaries and sets, and their sizes.
  kKeys,
  /// The values of dictionaries.
  kEntry,
  /// How far an iterator has got, and the references that it holds.
  kIterator,
  kIterated,
  /// Arguments that do not fit a call.
  kScratch,
};

using sdk::classes;
/// All that a comparison or a lookup may read.
inline constexpr uint64_t kContents = classes(kType, kListShape, kItem, kKeys, kEntry);

}  // namespace memory

inline constexpr int kPointerShift = 3;

namespace field {

using enum Width;
using enum memory::Class;

inline constexpr Field kThreadFrame{I64, kFrames, offsetof(PyThreadState, current_frame)};
inline constexpr Field kThreadDepthLeft{I32, kFrames,
                                        offsetof(PyThreadState, py_recursion_remaining)};
inline constexpr Field kDataStackTop{I64, kFrames, offsetof(PyThreadState, datastack_top)};
inline constexpr Field kDataStackLimit{I64, kFrames, offsetof(PyThreadState, datastack_limit)};
/// These two are from `privatePartOf`.
inline constexpr Field kCStackTop{I64, kFrames, offsetof(_PyThreadStateImpl, c_stack_top)};
inline constexpr Field kCStackLimit{I64, kFrames, offsetof(_PyThreadStateImpl, c_stack_soft_limit)};
inline constexpr Field kThreadException{I64, kSignal, offsetof(PyThreadState, current_exception)};
inline constexpr Field kThreadHandled{I64, kFrames, offsetof(PyThreadState, exc_info)};
/// These two are from kProfiledFrameOffset.
inline constexpr Field kProfiledFrame{I64, kFrames};
inline constexpr Field kProfiledChanges{I64, kFrames, sizeof(PyFrame*)};
inline constexpr Field kFunctionEntry{I64, kFrames, offsetof(Function, entry)};
inline constexpr Field kStateEpoch{U32, kSignal, offsetof(State, epoch)};
inline constexpr Field kStateLastCount{I32, kSignal, offsetof(State, lastCount)};
inline constexpr Field kStateDeferredCount{U32, kSignal, offsetof(State, deferredCount)};
inline constexpr Field kStateHasAskedId{U8, kHeap, offsetof(State, hasAskedId)};
inline constexpr Field kStateResult{I64, kSignal, offsetof(State, result)};

inline constexpr Field kFrameCode{I64, kFrames, offsetof(PyFrame, f_executable)};
inline constexpr Field kFramePrevious{I64, kFrames, offsetof(PyFrame, previous)};
inline constexpr Field kFrameGlobals{I64, kFrames, offsetof(PyFrame, f_globals)};
inline constexpr Field kFrameBuiltins{I64, kFrames, offsetof(PyFrame, f_builtins)};
inline constexpr Field kFrameNames{I64, kFrames, offsetof(PyFrame, f_locals)};
inline constexpr Field kFrameObject{I64, kFrames, offsetof(PyFrame, frame_obj)};
inline constexpr Field kFrameFunction{I64, kFrames, offsetof(PyFrame, f_funcobj)};
inline constexpr Field kFramePosition{I64, kFrames, offsetof(PyFrame, instr_ptr)};
inline constexpr Field kFrameTop{I64, kFrames, offsetof(PyFrame, stackpointer)};
inline constexpr Field kFrameArrival{U16, kFrames, offsetof(PyFrame, return_offset)};
inline constexpr Field kFrameEpoch{U32, kFrames, kFramePaddingOffset};
/// The arrival, the owner and the collector's mark.
inline constexpr Field kFrameMarks{U32, kFrames, offsetof(PyFrame, return_offset)};

/// These four are counted from a generator's frame.
inline constexpr int64_t kGeneratorStart = -static_cast<int64_t>(offsetof(PyGenObject, gi_iframe));
inline constexpr Field kGeneratorState{
    I8, kFrames, kGeneratorStart + int64_t{offsetof(PyGenObject, gi_frame_state)}};
inline constexpr Field kGeneratorHandled{
    I64, kFrames, kGeneratorStart + int64_t{offsetof(PyGenObject, gi_exc_state.exc_value)}};
inline constexpr Field kGeneratorOuterHandled{
    I64, kFrames, kGeneratorStart + int64_t{offsetof(PyGenObject, gi_exc_state.previous_item)}};

inline constexpr Field kGeneratorSink{
    I64, kFrames, kGeneratorStart + int64_t{offsetof(PyGenObject, gi_origin_or_finalizer)}};
inline constexpr Field kFrameSlot{I64, kFrames, offsetof(PyFrame, localsplus)};
inline constexpr Field kFrameBatch{I64, kFrames, -int64_t{sizeof(Batch*)}};
inline constexpr Field kBatchItem{I64, kFrames, offsetof(Batch, item)};
inline constexpr Field kBatchIterator{I64, kFrames, offsetof(Batch, iterator)};
inline constexpr Field kBatchSink{I64, kFrames, offsetof(Batch, sink)};
inline constexpr Field kSumWhole{I64, kFrames, offsetof(Sum, whole)};
inline constexpr Field kSumHigh{F64, kFrames, offsetof(Sum, high)};
inline constexpr Field kSumLow{F64, kFrames, offsetof(Sum, low)};

inline constexpr Field kObjectFlags{U16, kHeap, offsetof(PyObject, ob_flags)};
inline constexpr Field kCount{I32, kHeap, offsetof(PyObject, ob_refcnt)};
/// With the flags. A spare object has the next one here.
inline constexpr Field kWholeCount{I64, kHeap, offsetof(PyObject, ob_refcnt_full)};
inline constexpr Field kFirstSpare{I64, kHeap, offsetof(_Py_freelist, freelist)};
inline constexpr Field kSpareCount{I64, kHeap, offsetof(_Py_freelist, size)};
/// 0 if the collector does not track the object.
inline constexpr Field kNextTracked{I64, kHeap, -static_cast<int64_t>(sizeof(PyGC_Head))};
/// For a comparison with a class that keeps its instances: a built-in one, or one that is stable.
inline constexpr Field kBuiltinType{I64, kConstant, offsetof(PyObject, ob_type)};
inline constexpr Field kObjectType{I64, kType, offsetof(PyObject, ob_type)};
inline constexpr Field kTypeVersion{U32, kType, offsetof(PyTypeObject, tp_version_tag)};
inline constexpr Field kTypeCall{I64, kType, offsetof(PyTypeObject, tp_call)};
inline constexpr Field kTypeInitializer{I64, kType, offsetof(PyTypeObject, tp_init)};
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
/// By way of the `field_at` projection.
inline constexpr Field kAttributeValue{I64, kAttribute};
inline constexpr Field kWrappedFunction{I64, kType, offsetof(MethodWrapper, callable)};
inline constexpr Field kPropertyGetter{I64, kType, offsetof(Property, getter)};
inline constexpr Field kPropertySetter{I64, kType, offsetof(Property, setter)};

// A box changes only when it is used again, as a new object.
inline constexpr Field kIntTag{I64, kConstant, offsetof(PyLongObject, long_value.lv_tag)};
inline constexpr Field kIntDigit{U32, kConstant, offsetof(PyLongObject, long_value.ob_digit)};
inline constexpr Field kFloatValue{F64, kConstant, offsetof(PyFloatObject, ob_fval)};

inline constexpr Field kComplexReal{F64, kConstant, offsetof(PyComplexObject, cval.real)};
inline constexpr Field kComplexImaginary{F64, kConstant, offsetof(PyComplexObject, cval.imag)};

inline constexpr Field kPartStyle{I64, kScratch, offsetof(TextPart, style)};
inline constexpr Field kPartWord{I64, kScratch, offsetof(TextPart, value)};
inline constexpr Field kPartFloat{F64, kScratch, offsetof(TextPart, value)};

/// It may be computed later. Code that finds none goes the long way.
inline constexpr Field kStringHash{I64, kConstant, offsetof(PyASCIIObject, hash)};
inline constexpr Field kStringLength{I64, kConstant, offsetof(PyASCIIObject, length)};
/// Bits 0 and 1 say whether it is interned, which it may come to be later; bits 5 and 6 whether it
/// is compact and ASCII.
inline constexpr Field kStringState{U8, kConstant, offsetof(PyASCIIObject, state)};
inline constexpr int64_t kInternedBits = 3;
inline constexpr int64_t kInternedForGoodBit = SSTATE_INTERNED_IMMORTAL;
inline constexpr int64_t kCompactAsciiBits = 0x60;
inline constexpr Field kAsciiCharacter{U8, kConstant, sizeof(PyASCIIObject)};
inline constexpr Field kByte{U8, kConstant, offsetof(PyBytesObject, ob_sval)};
/// Of a tuple or a bytes object.
inline constexpr Field kFixedSize{I64, kConstant, offsetof(PyVarObject, ob_size)};
inline constexpr Field kTupleItem{I64, kConstantPart, offsetof(PyTupleObject, ob_item)};
/// Of the tuple that an iterator fills again for each item.
inline constexpr Field kReusedItem{I64, kItem, offsetof(PyTupleObject, ob_item)};
inline constexpr Field kListSize{I64, kListShape, offsetof(PyVarObject, ob_size)};
inline constexpr Field kListItems{I64, kListShape, offsetof(PyListObject, ob_item)};
inline constexpr Field kListCapacity{I64, kListShape, offsetof(PyListObject, allocated)};
inline constexpr Field kByteArrayStart{I64, kListShape, offsetof(PyByteArrayObject, ob_start)};
inline constexpr Field kByteArrayItem{U8, kItem};
inline constexpr Field kListItem{I64, kItem};
inline constexpr Field kSetSize{I64, kKeys, offsetof(PySetObject, used)};
inline constexpr Field kSetMask{I64, kKeys, offsetof(PySetObject, mask)};
inline constexpr Field kSetTable{I64, kKeys, offsetof(PySetObject, table)};
inline constexpr Field kDictSize{I64, kKeys, offsetof(PyDictObject, ma_used)};
inline constexpr Field kDictWatchers{U8, kType, offsetof(PyDictObject, _ma_watcher_tag)};
inline constexpr Field kDictKeys{I64, kKeys, offsetof(PyDictObject, ma_keys)};
inline constexpr Field kKeysKind{U8, kKeys, offsetof(PyDictKeysObject, dk_kind)};
inline constexpr Field kKeysLogIndexBytes{U8, kKeys,
                                          offsetof(PyDictKeysObject, dk_log2_index_bytes)};
inline constexpr Field kKeysLogSize{U8, kKeys, offsetof(PyDictKeysObject, dk_log2_size)};
inline constexpr Field kKeysIndices{I64, kKeys, offsetof(PyDictKeysObject, dk_indices)};
inline constexpr Field kKeysEntries{I64, kKeys, offsetof(PyDictKeysObject, dk_nentries)};
inline constexpr Field kEntryKey{I64, kKeys};
inline constexpr Field kEntryValue{I64, kEntry};
inline constexpr Field kCellContent{I64, kCell, offsetof(PyCellObject, ob_ref)};
inline constexpr Field kRangeStart{I64, kConstantPart, offsetof(Range, start)};
inline constexpr Field kRangeStop{I64, kConstantPart, offsetof(Range, stop)};
inline constexpr Field kRangeStep{I64, kConstantPart, offsetof(Range, step)};
inline constexpr Field kRangeLength{I64, kConstantPart, offsetof(Range, length)};

inline constexpr Field kFunctionCode{I64, kType, offsetof(PyFunctionObject, func_code)};
/// For a comparison with code that no function has been seen to give up.
inline constexpr Field kLastingCode{I64, kConstant, offsetof(PyFunctionObject, func_code)};
inline constexpr Field kFunctionCall{I64, kType, offsetof(PyFunctionObject, vectorcall)};
inline constexpr Field kFunctionDefaults{I64, kType, offsetof(PyFunctionObject, func_defaults)};
inline constexpr Field kFunctionKeywordDefaults{I64, kType,
                                                offsetof(PyFunctionObject, func_kwdefaults)};
inline constexpr Field kFunctionGlobals{I64, kConstant, offsetof(PyFunctionObject, func_globals)};
inline constexpr Field kFunctionBuiltins{I64, kConstant, offsetof(PyFunctionObject, func_builtins)};
inline constexpr Field kFunctionClosure{I64, kConstantPart,
                                        offsetof(PyFunctionObject, func_closure)};
inline constexpr Field kFunctionWatchers{U8, kType};
inline constexpr Field kPartialFunction{I64, kType, offsetof(Partial, function)};
inline constexpr Field kPartialArguments{I64, kType, offsetof(Partial, arguments)};
inline constexpr Field kPartialKeywords{I64, kType, offsetof(Partial, keywords)};
inline constexpr Field kPartialPlaceholders{I64, kType, offsetof(Partial, placeholders)};
inline constexpr Field kProxiedMapping{I64, kConstant, offsetof(MappingProxy, mapping)};
inline constexpr Field kCFunctionDefinition{I64, kConstant, offsetof(PyCFunctionObject, m_ml)};
inline constexpr Field kCFunctionSelf{I64, kConstantPart, offsetof(PyCFunctionObject, m_self)};
inline constexpr Field kMatchSubject{I64, kConstant, offsetof(Match, subject)};
inline constexpr Field kArrayDescription{I64, kConstant, offsetof(Array, typeCode)};
inline constexpr Field kArrayTypeCode{U8, kConstant};
inline constexpr Field kMethodFunction{I64, kConstantPart, offsetof(PyMethodObject, im_func)};
inline constexpr Field kMethodSelf{I64, kConstantPart, offsetof(PyMethodObject, im_self)};

// Only outside code changes what a buffer is.
inline constexpr Field kViewFlags{U32, kType, offsetof(PyMemoryViewObject, flags)};
inline constexpr Field kViewStart{I64, kType, offsetof(PyMemoryViewObject, view.buf)};
inline constexpr Field kViewLength{I64, kType, offsetof(PyMemoryViewObject, view.len)};
inline constexpr Field kViewIsReadOnly{I32, kType, offsetof(PyMemoryViewObject, view.readonly)};
inline constexpr Field kViewDimensions{I32, kType, offsetof(PyMemoryViewObject, view.ndim)};
inline constexpr Field kViewFormat{I64, kType, offsetof(PyMemoryViewObject, view.format)};
inline constexpr Field kViewFormatLetter{U8, kType};
inline constexpr Field kViewShape{I64, kType, offsetof(PyMemoryViewObject, view.shape)};
inline constexpr Field kViewStrides{I64, kType, offsetof(PyMemoryViewObject, view.strides)};
inline constexpr Field kNumpyData{I64, kType, offsetof(NumpyArray, data)};
inline constexpr Field kNumpyDimensions{I32, kType, offsetof(NumpyArray, dimensions)};
inline constexpr Field kNumpyShape{I64, kType, offsetof(NumpyArray, shape)};
inline constexpr Field kNumpyStrides{I64, kType, offsetof(NumpyArray, strides)};
inline constexpr Field kNumpyDescription{I64, kType, offsetof(NumpyArray, description)};
inline constexpr Field kNumpyFlags{U32, kType, offsetof(NumpyArray, flags)};
inline constexpr Field kNumpyScalarType{I64, kType, offsetof(NumpyDescription, scalarType)};
inline constexpr Field kNumpyByteOrder{U8, kType, offsetof(NumpyDescription, byteOrder)};
/// A length or a stride.
inline constexpr Field kExtent{I64, kType};
inline constexpr Field kPackerFormat{I64, kType, offsetof(Packer, format)};

/// A number of an iterator that changes, by way of the `field_at` projection.
inline constexpr int64_t kSequencePosition = offsetof(SequenceIterator, index);
inline constexpr Field kIteratorNumber{I64, kIterator};
inline constexpr Field kIteratedSequence{I64, kIterated, offsetof(SequenceIterator, sequence)};
inline constexpr Field kIteratedDict{I64, kIterated, offsetof(DictIterator, dict)};
inline constexpr Field kIteratedSet{I64, kIterated, offsetof(SetIterator, set)};
inline constexpr Field kViewedDict{I64, kConstantPart, offsetof(_PyDictViewObject, dv_dict)};
inline constexpr Field kIteratorStep{I64, kConstant, offsetof(_PyRangeIterObject, step)};
inline constexpr Field kDictIteratorPair{I64, kConstant, offsetof(DictIterator, result)};
inline constexpr Field kEnumerateIterator{I64, kConstant, offsetof(Enumerate, iterator)};
inline constexpr Field kEnumeratePair{I64, kConstant, offsetof(Enumerate, result)};
inline constexpr Field kZipSize{I64, kConstant, offsetof(Zip, size)};
inline constexpr Field kZipIterators{I64, kConstant, offsetof(Zip, iterators)};
inline constexpr Field kZipPair{I64, kConstant, offsetof(Zip, result)};
inline constexpr Field kZipIsStrict{U32, kType, offsetof(Zip, isStrict)};

}  // namespace field

}  // namespace tierup::python
