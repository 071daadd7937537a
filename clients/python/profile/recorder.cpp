#include "clients/python/profile/recorder.h"

#include <span>

#include "clients/python/profile/arrays.h"
#include "clients/python/profile/program.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/operators.h"
#include "clients/python/runtime/release.h"
#include "clients/python/runtime/sequences.h"
#include "clients/python/runtime/tables.h"

namespace tierup::python {
namespace {

void see(const Function& function, int pc, uint32_t flags) {
  tierup_observe_bits(function.handle, &function.profile(pc).flags, flags);
}

/// Marks the instructions that an exception has come through.
void recordTraceback(PyObject* exception) {
  constexpr int kMostFrames = 16;
  auto* link = as<PyTracebackObject>(as<PyBaseExceptionObject>(exception)->traceback);
  for (int n = 0; n < kMostFrames && link != nullptr; ++n, link = link->tb_next) {
    const Function* function = Function::of(_PyFrame_GetCode(link->tb_frame->f_frame));
    const int unit = link->tb_lasti / static_cast<int>(sizeof(_Py_CODEUNIT));
    if (function != nullptr && unit >= 0 &&
        unit <= function->bytecode[function->bytecode.size() - 1].unit) {
      see(*function, function->bytecode.pcAt(unit), kSeenRaise);
    }
  }
}

/// Whether arithmetic on these ints gives no int of 64 bits.
bool isHardArithmetic(int operation, int64_t x, int64_t y) {
  constexpr int64_t kBits = 64;
  int64_t result = 0;
  switch (operation) {
    case NB_ADD:
      return __builtin_add_overflow(x, y, &result);
    case NB_SUBTRACT:
      return __builtin_sub_overflow(x, y, &result);
    case NB_MULTIPLY:
      return __builtin_mul_overflow(x, y, &result);
    case NB_POWER:
      return y != 2 || __builtin_mul_overflow(x, x, &result);
    case NB_LSHIFT:
      return y < 0 || y >= kBits || (x << y) >> y != x;
    case NB_RSHIFT:
      return y >= kBits;
    case NB_REMAINDER:
      return y <= -int64_t{PyLong_BASE};
    default:
      return false;
  }
}

bool isEmptyDict(PyObject* object) {
  return PyDict_CheckExact(object) && PyDict_GET_SIZE(object) == 0;
}

class Recorder {
 public:
  Recorder(PyFrame* frame, Function& function, int pc, tierup_profile& profile,
           void (*wantProfile)(Function&))
      : frame_(frame),
        function_(function),
        pc_(pc),
        i_(function.bytecode[pc]),
        operands_(frame->stackpointer - i_.consumed),
        profile_(profile),
        wantProfile_(wantProfile) {}

  void record() {
    if (i_.isHandler) {
      recordTraceback(objectOf(frame_->stackpointer[-1]));
    }
    switch (i_.opcode) {
      case LOAD_FAST:
        return recordCopy(local(i_.arg));
      case LOAD_FAST_LOAD_FAST:
        recordCopy(local(i_.arg >> 4));
        return recordCopy(local(i_.arg & 15));
      case STORE_FAST:
      case DELETE_FAST:
        return recordDrop(frame_->localsplus[i_.arg]);
      case STORE_FAST_STORE_FAST:
        recordDrop(frame_->localsplus[i_.arg & 15]);
        [[fallthrough]];
      case STORE_FAST_LOAD_FAST:
        return recordDrop(frame_->localsplus[i_.arg >> 4]);
      case STORE_DEREF:
        return recordStore(operand(0), PyCell_GET(local(i_.arg)));
      case RETURN_VALUE:
        return recordReturn();
      case LOAD_GLOBAL:
      case LOAD_NAME:
        return recordGlobal(nameAt(i_.opcode == LOAD_GLOBAL ? i_.arg >> 1 : i_.arg));
      case STORE_NAME:
      case STORE_GLOBAL:
        return recordGlobalStore();
      case DELETE_GLOBAL:
        program().namespaces().expectChanges(function_.globals, nameAt(i_.arg));
        return;
      case POP_JUMP_IF_TRUE:
      case POP_JUMP_IF_FALSE:
        profile_.taken += (operand(0) == Py_True) == (i_.opcode == POP_JUMP_IF_TRUE) ? 1 : 0;
        return;
      case CALL:
      case CALL_KW:
        return recordCall();
      case CALL_FUNCTION_EX:
        return recordSpreadCall();
      case FOR_ITER:
        return recordIterator(operand(-1));
      case SWAP:
      case BUILD_TUPLE:
      case BUILD_LIST:
      case LIST_APPEND:
      case YIELD_VALUE:
        return;
      default:
        recordOperation();
        recordDroppedOperands();
    }
  }

 private:
  /// For an instruction that drops its operands.
  void recordOperation() {
    switch (i_.opcode) {
      case POP_JUMP_IF_NONE:
      case POP_JUMP_IF_NOT_NONE:
        profile_.taken += (operand(0) == Py_None) == (i_.opcode == POP_JUMP_IF_NONE) ? 1 : 0;
        return;
      case LOAD_ATTR:
        return recordAttribute(operand(0), nameAt(i_.arg >> 1), Access::Load);
      case STORE_ATTR:
        return recordAttribute(operand(1), nameAt(i_.arg), Access::Store);
      case LOAD_SUPER_ATTR:
        if (PyType_Check(operand(1))) {
          recordClass(as<PyTypeObject>(operand(1)), Target::kClass);
        }
        return recordClass(Py_TYPE(operand(2)), Target::kInstance);
      case TO_BOOL:
      case UNPACK_SEQUENCE:
      case LOAD_SPECIAL:
        return recordClass(Py_TYPE(operand(0)), Target::kInstance);
      case BINARY_OP:
      case COMPARE_OP:
        return recordOperator(operand(0), operand(1));
      case STORE_SUBSCR:
        return recordOperator(operand(1), operand(2));
      case CONTAINS_OP:
        recordSignature(operands_, 2);
        return seeIf(isHardToFind(operand(1), operand(0)), kSeenHardCase);
      case SET_ADD:
      case MAP_ADD:
        return seeIf(hashOf(operand(0)) == kNoHash, kSeenHardCase);
      case DICT_MERGE:
        return seeIf(true, isEmptyDict(operand(0)) ? kSeenEmpty : kSeenHardCase);
      case BUILD_SLICE:
        return function_.bytecode.slicesAfter(pc_) ? recordSignature(operands_ - 1, 4) : void();
      case FORMAT_SIMPLE:
      case CONVERT_VALUE:
      case UNARY_NEGATIVE:
      case UNARY_INVERT:
      case GET_ITER:
      case DELETE_SUBSCR:
      case BINARY_SLICE:
        return recordSignature(operands_, i_.consumed);
      default:
        return;
    }
  }

  [[nodiscard]] PyObject* operand(int n) const { return objectOf(operands_[n]); }
  [[nodiscard]] PyObject* local(int n) const { return objectOf(frame_->localsplus[n]); }
  [[nodiscard]] PyObject* nameAt(int index) const {
    return PyTuple_GET_ITEM(function_.code->co_names, index);
  }
  void seeIf(bool condition, uint32_t flags) const { see(function_, pc_, condition ? flags : 0); }
  void observe(Target target) { tierup_observe(function_.handle, &profile_.targets, target.key()); }
  void observeOther() { tierup_observe_other(function_.handle, &profile_.targets); }

  void recordCopy(PyObject* value) const {
    seeIf(PyLong_CheckExact(value) || PyFloat_CheckExact(value), kSeenNumber);
  }
  void recordDrop(Ref reference) const {
    seeIf(PyStackRef_RefcountOnObject(reference) != 0 && wouldDefer(objectOf(reference)),
          kSeenFinalizer);
  }
  /// A stored value is no dropped operand.
  void recordDroppedOperands() const {
    const bool stores = i_.opcode == STORE_ATTR || i_.opcode == STORE_SUBSCR;
    const bool keeps = i_.opcode == SET_ADD || i_.opcode == MAP_ADD || i_.opcode == GET_ITER ||
                       i_.opcode == LOAD_SPECIAL || (i_.opcode == LOAD_ATTR && (i_.arg & 1) != 0);
    for (int n = stores ? 1 : 0; n < i_.consumed && !keeps; ++n) {
      recordDrop(operands_[n]);
    }
  }
  void recordStore(PyObject* value, PyObject* old) const {
    recordCopy(value);
    seeIf(old != nullptr && wouldDefer(old), kSeenFinalizer);
  }
  void recordReturn() const {
    seeIf(frame_->frame_obj != nullptr, kSeenFrameObject);
    for (const Ref each : std::span(frame_->localsplus, function_.locals)) {
      if (objectOf(each) != operand(0)) {
        recordDrop(each);
      }
    }
    recordDrop(frame_->f_funcobj);
  }

  void recordSignature(std::span<PyObject* const> objects) {
    Signature signature;
    for (int n = 0; n < std::ssize(objects); ++n) {
      signature.set(n, kindOf(objects[n]));
    }
    tierup_observe(function_.handle, &profile_.types, signature.key);
  }
  void recordSignature(const Ref* references, int count) {
    std::array<PyObject*, Signature::kSize> objects{};
    std::transform(references, references + std::min(count, Signature::kSize), objects.begin(),
                   objectOf);
    recordSignature(objects);
  }

  void recordClass(PyTypeObject* type, Target::Sort sort) {
    const std::optional<uint32_t> version = program().classes().versionOf(type);
    if (version && *version <= UINT32_MAX / Target::kSorts) {
      observe({sort, *version});
    } else {
      observeOther();
    }
  }

  /// The callee is profiled too, so that it can be inlined.
  Function* recordCallee(PyObject* callable) const {
    Function* callee =
        callable != nullptr && isCalledInPlace(callable) &&
                (as<PyCodeObject>(PyFunction_GET_CODE(callable))->co_flags & kGeneratorFlags) == 0
            ? program().warmCallee(callable)
            : nullptr;
    if (callee != nullptr) {
      wantProfile_(*callee);
    }
    return callee;
  }

  /// Watching starts early, so that what changes is known to before code assumes it.
  void recordGlobal(PyObject* name) const {
    const std::optional<Binding> own = program().namespaces().assume(function_.globals, name);
    if (own && own->value == nullptr) {
      program().namespaces().assume(function_.builtins, name);
    }
  }
  void recordGlobalStore() const {
    if (i_.opcode == STORE_GLOBAL || function_.namesAreGlobals) {
      program().namespaces().expectChanges(function_.globals, nameAt(i_.arg));
      PyObject** entry = findName(function_.globals, nameAt(i_.arg));
      recordStore(operand(0), entry != nullptr ? *entry : nullptr);
      const bool hadNoEntry = (profile_.flags & kSeenHardCase) != 0;
      seeIf(entry == nullptr, hadNoEntry ? kSeenUnset : kSeenHardCase);
    }
  }

  void recordAttribute(PyObject* owner, PyObject* name, Access access) {
    const bool isStore = access == Access::Store;
    if (PyType_Check(owner)) {
      return recordClass(as<PyTypeObject>(owner), Target::kClass);
    }
    recordClass(Py_TYPE(owner), Target::kInstance);
    const Attribute attribute = findAttribute(Py_TYPE(owner), name, access);
    if (attribute.source == Attribute::kProperty) {
      const auto* property = as<Property>(attribute.value);
      recordCallee(isStore ? property->setter : property->getter);
    } else if (attribute.mayBeOwn() && !hasPlainValues(owner, isStore)) {
      recordInstanceDict(instanceDictOf(owner), name, attribute.value != nullptr);
    } else if (attribute.source == Attribute::kInlineValue ||
               attribute.source == Attribute::kSlot) {
      PyObject* old = fieldAt(owner, attribute.offset);
      seeIf(true, kSeenPlainValues | (old == nullptr ? kSeenUnset : kSeenSet));
      if (isStore) {
        recordStore(operand(0), old);
      }
    } else if (!attribute.needsGenericLoad()) {
      seeIf(true, kSeenPlainValues);
      seeIf(attribute.source == Attribute::kDictionary, kSeenHardCase);
      // A new name is news, which earns a recompile.
      const PyDictKeysObject* shared = sharedNamesOf(Py_TYPE(owner));
      tierup_observe_bits(function_.handle, &profile_.results,
                          shared != nullptr ? 1U << shared->dk_nentries : 0);
    }
  }

  void recordInstanceDict(PyObject* dict, PyObject* name, bool isOfClass) {
    seeIf(true, kSeenInstanceDict);
    const int64_t position = dict != nullptr ? positionOfName(dict, name) : -1;
    profile_.note = position >= 0 ? position : profile_.note;
    if (i_.opcode == STORE_ATTR) {
      seeIf(position < 0 || isWatched(dict), kSeenHardCase);
      recordStore(operand(0), position >= 0 ? *findName(dict, name) : nullptr);
    } else {
      seeIf(dict == nullptr || (dictGet(dict, name) > 0) == isOfClass, kSeenHardCase);
    }
  }

  static bool isHardToFind(PyObject* container, PyObject* item) {
    switch (kindOf(container)) {
      case Kind::Dict:
        return dictGet(container, item) == kCannot;
      case Kind::Set:
      case Kind::FrozenSet:
        return setContains(container, item) == kCannot;
      case Kind::List:
      case Kind::Tuple:
        return sequenceContains(container, item) == kCannot;
      default:
        return false;
    }
  }

  void recordArrayItem(char typeCode, int64_t index) {
    const auto* item = std::ranges::find(kArrayItems, typeCode, &ArrayItem::typeCode);
    const bool isPlain =
        item != kArrayItems.end() && index != kNoInt &&
        (i_.opcode != STORE_SUBSCR ||
         kindOf(operand(0)) == (item->width == Width::F64 ? Kind::Float : Kind::Int));
    seeIf(!isPlain, kSeenHardCase);
    tierup_observe_bits(function_.handle, &profile_.results,
                        isPlain ? 1U << (item - kArrayItems.begin()) : 0);
  }

  void recordSubscript(PyObject* container, PyObject* key) {
    const bool isStore = i_.opcode == STORE_SUBSCR;
    const int64_t index = exactIntOf(key);
    seeIf(index < 0 && index != kNoInt, kSeenNegative);
    if (PyDict_Check(container)) {
      const int64_t found = dictGet(container, key);
      seeIf(found == kCannot ||
                (isStore ? isWatched(container) || as<PyDictObject>(container)->ma_values != nullptr
                         : found == 0),
            kSeenHardCase);
      if (isStore) {
        recordStore(operand(0), found > 0 ? reinterpret_cast<PyObject*>(found) : nullptr);
      }
    } else if (PyList_Check(container) && isStore) {
      const bool isInside = index >= 0 && index < Py_SIZE(container);
      recordStore(operand(0), isInside ? PyList_GET_ITEM(container, index) : nullptr);
    } else if (PyUnicode_CheckExact(container)) {
      seeIf(!PyUnicode_IS_COMPACT_ASCII(container), kSeenHardCase);
    } else if (isArrayClass(Py_TYPE(container))) {
      recordArrayItem(*as<Array>(container)->typeCode, index);
    }
    if ((PyList_Check(container) || PyTuple_Check(container)) && index == kNoInt) {
      seeIf(kindOf(container) == Kind::Other, kSeenHardCase);
    }
  }

  void recordOperator(PyObject* left, PyObject* right) {
    recordSignature(std::array{left, right});
    const bool isSubscript =
        i_.opcode == STORE_SUBSCR || (i_.opcode == BINARY_OP && i_.arg == NB_SUBSCR);
    if (isSubscript) {
      recordSubscript(left, right);
    } else if (i_.opcode == COMPARE_OP && !(isNumber(kindOf(left)) && isNumber(kindOf(right))) &&
               ((i_.arg >> 5) == Py_EQ || (i_.arg >> 5) == Py_NE)) {
      seeIf(plainEquals(left, right, 0) == kCannot, kSeenHardCase);
    } else if (i_.opcode == BINARY_OP && kindOf(left) == Kind::Int && kindOf(right) == Kind::Int) {
      seeIf(isHardArithmetic(i_.arg % NB_INPLACE_ADD, intOf(left), intOf(right)), kSeenHardCase);
      seeIf(i_.arg % NB_INPLACE_ADD == NB_REMAINDER && intOf(right) >= PyLong_BASE,
            kSeenWideDivisor);
    }
    if (kindOf(left) != Kind::Other) {
      return;
    }
    // An operator's method is called natively only if the right side has none that could go first.
    if (isSubscript || Py_TYPE(right) == Py_TYPE(left) || PyLong_CheckExact(right) ||
        PyFloat_CheckExact(right)) {
      recordClass(Py_TYPE(left), Target::kInstance);
      PyObject* name = methodNameOf(i_, false);
      recordCallee(name != nullptr ? _PyType_Lookup(Py_TYPE(left), name) : nullptr);
    } else {
      observeOther();
    }
  }

  void recordIterator(PyObject* iterator) {
    std::array<PyObject*, 3> parts{iterator};
    PyObject* reused = nullptr;
    if (Py_IS_TYPE(iterator, &PyEnum_Type)) {
      parts[1] = as<Enumerate>(iterator)->iterator;
      reused = as<Enumerate>(iterator)->result;
    } else if (Py_IS_TYPE(iterator, &PyZip_Type) && as<Zip>(iterator)->size == 2) {
      parts[1] = PyTuple_GET_ITEM(as<Zip>(iterator)->iterators, 0);
      parts[2] = PyTuple_GET_ITEM(as<Zip>(iterator)->iterators, 1);
      reused = as<Zip>(iterator)->result;
      seeIf(as<Zip>(iterator)->isStrict != 0, kSeenHardCase);
    } else if (Py_IS_TYPE(iterator, &PyListIter_Type) || Py_IS_TYPE(iterator, &PyTupleIter_Type)) {
      const auto* cursor = as<SequenceIterator>(iterator);
      seeIf(cursor->sequence != nullptr && cursor->index >= Py_SIZE(cursor->sequence) &&
                wouldDefer(cursor->sequence),
            kSeenFinalizer);
    } else if (const Kind kind = kindOf(iterator);
               kind >= Kind::KeyIterator && kind <= Kind::ItemIterator) {
      const auto* cursor = as<DictIterator>(iterator);
      seeIf(cursor->dict == nullptr || cursor->dict->ma_values != nullptr, kSeenHardCase);
      seeIf(cursor->dict != nullptr && cursor->left == 0 && wouldDefer(as(cursor->dict)),
            kSeenFinalizer);
      reused = cursor->result;
    } else if (kind == Kind::SetIterator) {
      const auto* cursor = as<SetIterator>(iterator);
      seeIf(cursor->set == nullptr, kSeenHardCase);
      seeIf(cursor->set != nullptr && Py_REFCNT(cursor->set) == 1, kSeenFinalizer);
    }
    seeIf(reused != nullptr && Py_REFCNT(reused) != 1, kSeenHardCase);
    recordSignature(parts);
  }

  void recordBuiltinCall(Builtin builtin, const Ref* arguments, int count) {
    observe({Target::kBuiltin, static_cast<uint32_t>(builtin)});
    recordSignature(arguments, count);
    const bool keepsArguments = builtin == Builtin::Append || builtin == Builtin::Add;
    for (int n = 0; n < count && !keepsArguments; ++n) {
      recordDrop(arguments[n]);
    }
    if (count >= 2 && builtin == Builtin::IsInstance) {
      seeIf(isInstance(Py_TYPE(objectOf(arguments[0])), objectOf(arguments[1])) < 0, kSeenHardCase);
    } else if (count >= 2 && builtin == Builtin::IsSubclass) {
      seeIf(isSubclass(objectOf(arguments[0]), objectOf(arguments[1])) < 0, kSeenHardCase);
    } else if (count >= 2 && (builtin == Builtin::GetAttr || builtin == Builtin::HasAttr)) {
      seeIf(peekAttribute(objectOf(arguments[0]), objectOf(arguments[1]),
                          builtin == Builtin::HasAttr) == kCannot,
            kSeenHardCase);
    } else if (count >= 2 && (builtin == Builtin::Get || builtin == Builtin::Add)) {
      seeIf(isHardToFind(objectOf(arguments[0]), objectOf(arguments[1])), kSeenHardCase);
    }
  }

  void recordSpreadCall() {
    constexpr Py_ssize_t kMostSpread = 8;
    PyObject* named = operand(3);
    const bool isPlain = PyTuple_CheckExact(operand(2)) && Py_SIZE(operand(2)) <= kMostSpread &&
                         (named == nullptr || isEmptyDict(named));
    const Function* callee = isPlain ? recordCallee(operand(0)) : nullptr;
    if (callee == nullptr) {
      return observeOther();
    }
    seeIf(named != nullptr, kSeenKeywords);
    observe({Target::kFunction, callee->index});
    tierup_observe_bits(function_.handle, &profile_.results, 1U << Py_SIZE(operand(2)));
  }

  void recordCall() {
    const bool hasSelf = operand(1) != nullptr;
    seeIf(true, hasSelf ? kSeenSelf : kSeenNoSelf);
    PyObject* callable = operand(0);
    seeIf(PyCFunction_CheckExact(callable) && !hasSelf, kSeenCFunction);
    seeIf(Py_IS_TYPE(callable, &PyMethodDescr_Type) && hasSelf, kSeenCMethod);
    const bool isBound = PyMethod_Check(callable) && !hasSelf;
    if (const Function* callee =
            recordCallee(isBound ? PyMethod_GET_FUNCTION(callable) : callable)) {
      observe({isBound ? Target::kBoundMethod : Target::kFunction, callee->index});
    } else if (const std::optional<Builtin> builtin =
                   i_.opcode == CALL ? program().builtins().identify(callable) : std::nullopt) {
      recordBuiltinCall(*builtin, operands_ + (hasSelf ? 1 : 2), i_.arg + (hasSelf ? 1 : 0));
    } else if (const std::optional<Builtin> method =
                   i_.opcode == CALL && !hasSelf && i_.arg < Signature::kSize
                       ? program().builtins().identifyBound(callable)
                       : std::nullopt) {
      seeIf(true, kSeenBoundBuiltin);
      std::array<Ref, Signature::kSize> arguments{
          PyStackRef_Borrow(PyStackRef_FromPyObjectSteal(PyCFunction_GET_SELF(callable)))};
      std::copy_n(operands_ + 2, i_.arg, arguments.begin() + 1);
      recordBuiltinCall(*method, arguments.data(), i_.arg + 1);
      recordDrop(operands_[0]);
    } else if (PyType_Check(callable) && !hasSelf &&
               recordCallee(plainInitializerOf(as<PyTypeObject>(callable))) != nullptr) {
      recordClass(as<PyTypeObject>(callable), Target::kClass);
    } else {
      observeOther();
    }
  }

  PyFrame* frame_;
  Function& function_;
  int pc_;
  const Instruction& i_;
  const Ref* operands_;
  tierup_profile& profile_;
  void (*wantProfile_)(Function&);
};

}  // namespace

bool isCountedWithNext(const Bytecode& bytecode, int pc) {
  switch (bytecode[pc].opcode) {
    case LOAD_FAST_BORROW:
    case LOAD_FAST_BORROW_LOAD_FAST_BORROW:
    case LOAD_FAST_AND_CLEAR:
    case LOAD_CONST:
    case LOAD_SMALL_INT:
    case PUSH_NULL:
    case NOP:
    case COPY:
    case SWAP:
      return !bytecode[pc].isHandler && !bytecode[pc + 1].isLeader;
    default:
      return false;
  }
}

tierup_profile* countRun(Function& function, int pc) {
  tierup_profile* profile = tierup_record(function.handle, pc);
  for (int each = pc - 1;
       profile != nullptr && each >= 0 && isCountedWithNext(function.bytecode, each); --each) {
    ++function.profile(each).count;
  }
  return profile;
}

void record(PyFrame* frame, Function& function, int pc, tierup_profile& profile,
            void (*wantProfile)(Function&)) {
  try {
    Recorder(frame, function, pc, profile, wantProfile).record();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the profile only lacks it
  }
}

void recordExit(const PyThreadState* thread, const tierup_exit& exit) {
  for (size_t n = exit.frame_count; n-- > 0;) {
    const auto& function = *static_cast<Function*>(exit.frames[n].function);
    const int pc = function.placeAt(exit.frames[n].offset).pc;
    if (thread->current_exception == nullptr) {
      function.profile(pc).flags |= kSeenExit;
      return see(function, pc, state.deferredCount != 0 ? kSeenFinalizer : 0);
    }
    see(function, pc, kSeenRaise);
    if (function.bytecode[pc].handler >= 0) {
      return;
    }
  }
}

uint64_t countAt(const Function& function, int pc) {
  pc = std::max(pc, function.bytecode.firstPc());
  return function.profile(pc + (function.bytecode[pc].opcode == RESUME ? 1 : 0)).count;
}

}  // namespace tierup::python
