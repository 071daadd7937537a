#include "clients/python/profile/recorder.h"

#include <span>

#include "clients/python/profile/observer.h"
#include "clients/python/profile/program.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/release.h"
#include "clients/python/runtime/tables.h"

namespace tierup::python {
namespace {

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

class Recorder : public Observer {
 public:
  explicit Recorder(const Observer& observer) : Observer(observer) {}

  void record() {
    if (i_.isHandler) {
      recordTraceback(objectOf(frame_->stackpointer[-1]));
    }
    switch (i_.opcode) {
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
        recordArrival(*this);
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
      case CALL_FUNCTION_EX:
        return recordCall(*this);
      case YIELD_VALUE:
        return recordArrival(*this);
      case FOR_ITER:
        return recordIterator(operand(-kIteratorSlots));
      case SEND:
        return recordGenerator(operand(-kIteratorSlots)) ? void() : observeOther();
      case SWAP:
      case BUILD_TUPLE:
      case BUILD_LIST:
      case LIST_APPEND:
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
        recordCallee(truthMethodOf(Py_TYPE(operand(0))));
        [[fallthrough]];
      case UNPACK_SEQUENCE:
      case LOAD_SPECIAL:
        return recordClass(Py_TYPE(operand(0)), Target::kInstance);
      case BINARY_OP:
      case COMPARE_OP:
      case STORE_SUBSCR:
        return recordOperator(*this);
      case CONTAINS_OP:
        return recordMembership(operand(1), operand(0));
      case SET_ADD:
      case MAP_ADD:
        return seeIf(hashOf(operand(0)) == kNoHash, kSeenHardCase);
      case DICT_MERGE:
        return recordMerge();
      case BUILD_MAP:
        for (int n = 0; n < std::min(i_.arg, Spread::kMostNames); ++n) {
          seeIf(!isLastingName(operand(2 * n)), kSeenComputed);
        }
        return;
      case LIST_EXTEND:
        recordSignature(operands_, 1);
        return seeResult(PyTuple_CheckExact(operand(0)) ? std::min<int64_t>(Py_SIZE(operand(0)), 31)
                                                        : 31);
      case GET_ITER:
        if (kindOf(operand(0)) == Kind::Other) {
          recordCallee(_PyType_Lookup(Py_TYPE(operand(0)), &_Py_ID(__iter__)));
          return recordClass(Py_TYPE(operand(0)), Target::kInstance);
        }
        [[fallthrough]];
      case GET_AWAITABLE:
      case GET_YIELD_FROM_ITER:
      case GET_LEN:
        return recordSignature(operands_ + i_.consumed - 1, 1);
      case MATCH_KEYS:
        return recordSignature(operands_ - 2, 1);
      case BUILD_STRING:
        return seeIf(!std::all_of(operands_, operands_ + i_.consumed,
                                  [](Ref each) { return PyUnicode_CheckExact(objectOf(each)); }),
                     kSeenHardCase);
      case BUILD_SLICE:
        return function_.bytecode.slicesAfter(pc_) ? recordSignature(operands_ - 1, 4) : void();
      case FORMAT_WITH_SPEC:
      case FORMAT_SIMPLE:
      case CONVERT_VALUE:
      case UNARY_NEGATIVE:
      case UNARY_INVERT:
      case DELETE_SUBSCR:
      case BINARY_SLICE:
        return recordSignature(operands_, i_.consumed);
      default:
        return;
    }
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
  void recordReturn() const {
    // Native code makes no traceback for a blind handler.
    seeIf(frame_->frame_obj != nullptr && !function_.bytecode.hasBlindHandler(), kSeenFrameObject);
    for (const Ref each : std::span(frame_->localsplus, function_.locals)) {
      if (objectOf(each) != operand(0)) {
        recordDrop(each);
      }
    }
    recordDrop(frame_->f_funcobj);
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
    const int64_t found = isStore ? 0 : peekMember(owner, name);
    const bool isComputed = isStore ? !canPoke(owner, name, false) : found == kCannot;
    seeIf(isComputed, kSeenComputed);
    seeIf(found > 0 && found % 2 != 0 && i_.produced == 1, kSeenBinding);
    if (PyType_Check(owner)) {
      return recordClass(as<PyTypeObject>(owner), Target::kClass);
    }
    recordClass(Py_TYPE(owner), Target::kInstance);
    const Attribute attribute = findAttribute(Py_TYPE(owner), name, access);
    if (isComputed && recordCallee(findHook(Py_TYPE(owner), name, isStore).function) != nullptr) {
      seeIf(true, kSeenHook);
      recordSharedNames(Py_TYPE(owner));
      seeIf(true, hasPlainValues(owner, false) ? kSeenPlainValues : kSeenInstanceDict);
    } else if (attribute.source == Attribute::kProperty) {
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
      recordSharedNames(Py_TYPE(owner));
    }
  }

  /// A new name is news, which earns a recompile.
  void recordSharedNames(PyTypeObject* type) const {
    if (const PyDictKeysObject* shared = sharedNamesOf(type)) {
      seeResult(shared->dk_nentries);
    }
  }

  void recordMembership(PyObject* container, PyObject* item) const {
    Kind kind = kindOf(container);
    if (kind == Kind::Other) {
      recordClass(Py_TYPE(container), Target::kInstance);
      recordCallee(_PyType_Lookup(Py_TYPE(container), &_Py_ID(__contains__)));
      kind = inheritedKindOf(Py_TYPE(container), &_Py_ID(__contains__));
    } else {
      recordSignature(operands_, 2);
    }
    seeIf(isHardToFind(container, kind, item), kSeenHardCase);
  }

  /// The Spread has the size of the dictionary that is being built, and that of the other.
  void recordMerge() const {
    const std::optional<int> own = sizeOfNamedDict(operand(-i_.arg));
    const std::optional<int> more = sizeOfNamedDict(operand(0));
    seeIf(true, kSeenSpread | (more && (own || *more == 0) ? 0 : kSeenHardCase));
    if (more) {
      observeTypes(Spread::of(*more != 0 ? own.value_or(0) : 0, *more).key);
    }
  }

  /// False unless native code can resume it directly.
  bool recordGenerator(PyObject* object) const {
    if ((!PyGen_CheckExact(object) && !PyCoro_CheckExact(object)) || !isResumable(object) ||
        delegateOf(as<PyGenObject>(object)) != nullptr) {
      return false;
    }
    PyFrame* frame = &as<PyGenObject>(object)->gi_iframe;
    program().warmCallee(objectOf(frame->f_funcobj));
    const Function* function = Function::running(frame);
    if (function != nullptr) {
      observe({Target::kFunction, function->index});
    }
    return function != nullptr;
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

  void recordIterator(PyObject* iterator) {
    if (recordGenerator(iterator) || recordMethod(iterator, &_Py_ID(__next__))) {
      return;
    }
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
    } else if (kind == Kind::Str) {
      seeIf(!PyUnicode_IS_COMPACT_ASCII(iterator), kSeenHardCase);
    }
    seeIf(reused != nullptr && Py_REFCNT(reused) != 1, kSeenHardCase);
    recordSignature(parts);
  }
};

}  // namespace

bool isCountedWithNext(const Bytecode& bytecode, int pc) {
  switch (bytecode[pc].opcode) {
    case LOAD_FAST:
    case LOAD_FAST_LOAD_FAST:
    case LOAD_FAST_BORROW:
    case LOAD_FAST_BORROW_LOAD_FAST_BORROW:
    case LOAD_FAST_AND_CLEAR:
    case LOAD_CONST:
    case LOAD_COMMON_CONSTANT:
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
    Recorder({frame, function, pc, profile, wantProfile}).record();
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
