#include "clients/python/translate/translator.h"

#include "clients/python/profile/recorder.h"
#include "clients/python/runtime/numbers.h"
#include "clients/python/translate/handlers.h"
#include "clients/python/translate/instructions.h"
#include "clients/python/translate/named_dicts.h"
#include "clients/python/vm/origin.h"
#include "clients/sdk/translator.h"

namespace tierup::python {
namespace {

/// The instructions that need neither a profile nor a generic translation. False for any other.
bool translatePlainly(Tracelet& t) {
  const Instruction& i = t.i();
  const auto hasFlag = [&](unsigned long flag) {
    const Val type = t.load(field::kObjectType, t.pointerOf(t.operand(-1)));
    return t.ofBool(hasBits(t.load(field::kTypeFlags, type), Emitter::raw(flag)));
  };
  switch (i.opcode) {
    case NOP:
      break;
    case RESUME:
      translateResume(t);
      break;
    case PUSH_NULL:
      t.finish({t.null()});
      break;
    case POP_TOP:
      // An index above it has no count.
      t.finish({}, {t.operand(0)});
      break;
    case END_SEND:
      t.finish({t.operand(kIteratorSlots)}, {t.operand(0)});
      break;
    case COPY:
      t.finish({t.copyOf(t.operand(-i.arg))});
      break;
    case SWAP: {
      const Operand top = t.operand(i.arg - 1);
      t.set(t.operandSlot(i.arg - 1), t.operand(0));
      t.set(t.operandSlot(0), top);
      break;
    }
    case LOAD_CONST:
      t.finish({t.literal(PyTuple_GET_ITEM(t.function.code->co_consts, i.arg))});
      break;
    case LOAD_COMMON_CONSTANT:
      t.finish({t.constant(interpreter(&Interpreter::common_consts)[i.arg])});
      break;
    case LOAD_SMALL_INT:
      t.finish({t.constant(smallInt(i.arg))});
      break;
    case UNARY_NOT:
      t.finish({t.ofBool(t.is(t.operand(0), Py_False))}, {});
      break;
    case IS_OP: {
      const Val areSame = equal(t.pointerOf(t.operand(0)), t.pointerOf(t.operand(1)));
      t.finish({t.ofBool(i.arg != 0 ? !areSame : areSame)});
      break;
    }
    case MATCH_MAPPING:
      t.finish({hasFlag(Py_TPFLAGS_MAPPING)});
      break;
    case MATCH_SEQUENCE:
      t.finish({hasFlag(Py_TPFLAGS_SEQUENCE)});
      break;
    case JUMP_FORWARD:
      t.goTo(t.function.startOf(i.jump));
      break;
    case POP_JUMP_IF_TRUE:
    case POP_JUMP_IF_FALSE:
    case POP_JUMP_IF_NONE:
    case POP_JUMP_IF_NOT_NONE:
      translateBranch(t);
      break;
    case RETURN_VALUE:
      translateReturn(t);
      break;
    case YIELD_VALUE:
      translateYield(t);
      break;
    default:
      return false;
  }
  return true;
}

void translateByProfile(Tracelet& t) {
  switch (t.i().opcode) {
    case LOAD_ATTR:
      return translateLoadAttribute(t);
    case STORE_ATTR:
      return translateStoreAttribute(t);
    case LOAD_SUPER_ATTR:
      return translateSuperAttribute(t);
    case LOAD_SPECIAL:
      return translateSpecialMethod(t);
    case BINARY_OP:
    case COMPARE_OP:
    case STORE_SUBSCR:
      return translateOperator(t);
    case UNARY_NEGATIVE:
    case UNARY_INVERT:
      return translateUnary(t);
    case TO_BOOL:
      return translateTruth(t);
    case CONTAINS_OP:
      return translateContains(t);
    case DELETE_SUBSCR:
      return translateDeleteItem(t);
    case BINARY_SLICE:
      return translateSlice(t);
    case BUILD_SLICE:
      return translateSteppedSlice(t);
    case BUILD_STRING:
      return translateJoin(t);
    case BUILD_TUPLE:
    case BUILD_LIST:
      return translateDisplay(t);
    case LIST_APPEND:
    case SET_ADD:
    case MAP_ADD:
      return translateAddition(t);
    case UNPACK_SEQUENCE:
      return translateUnpack(t);
    case GET_ITER:
      return translateGetIterator(t);
    case FOR_ITER:
      return translateIterate(t);
    case CALL:
      return translateRaise(t) ? void() : translateCall(t);
    case RAISE_VARARGS:
      return translateRaise(t) ? void() : translateGenerically(t);
    case CALL_KW:
    case CALL_FUNCTION_EX:
      return translateCall(t);
    case BUILD_MAP:
      return translateDictDisplay(t);
    case DICT_MERGE:
      return translateMerge(t);
    case MAKE_FUNCTION:
      return translateMakeFunction(t);
    case SET_FUNCTION_ATTRIBUTE:
      return translateFunctionAttribute(t);
    case GET_AWAITABLE:
    case GET_YIELD_FROM_ITER:
      return translateGetDelegate(t);
    case SEND:
      return translateSend(t);
    case GET_LEN:
    case MATCH_CLASS:
    case MATCH_KEYS:
      return translatePattern(t);
    case IMPORT_NAME:
    case IMPORT_FROM:
      return translateImport(t);
    case POP_EXCEPT:
      return translateEndOfHandler(t);
    case FORMAT_WITH_SPEC:
    case FORMAT_SIMPLE:
    case CONVERT_VALUE:
      return translateConversion(t);
    default:
      break;
  }
  if (genericHelperOf(t.i().opcode)) {
    return translateGenerically(t);
  }
  // The rest occur only where native code does not start, such as before a generator is made.
  t.exit(ExitKind::Interrupt);
  t.end();
}

class Translator final : public sdk::Translator<Place> {
 public:
  explicit Translator(Function& function)
      : sdk::Translator<Place>(program().vm(), *function.handle, function.bytecode.size(),
                               function.distrusted),
        function_(function),
        bytecode_(function.bytecode) {}

 private:
  void translateAt(Place start) override {
    Tracelet t(function_, outline(), start,
               start.stage == Stage::Entry ? entries() : countAt(start.pc));
    if (start.stage == Stage::Entry) {
      t.begin(start, function_.startOf(0));
      translatePrologue(t);
    }
    extend(t, [&](Place place) {
      const bool fallsThrough = bytecode_[place.pc].fallsThrough;
      t.begin(place, fallsThrough ? std::optional(function_.startOf(place.pc + 1)) : std::nullopt);
      if (!translatePlainly(t) && !translateVariable(t)) {
        translateByProfile(t);
      }
    });
    t.submit({}, {});
  }

  [[nodiscard]] sdk::ResumePoint pointAt(Place place) const override {
    sdk::ResumePoint point;
    const int end = kFirstLocalSlot + place.height;
    if (place.stage == Stage::Leaving) {
      point.setLive(end - 1);
      return point;
    }
    point.setLive(kFunctionSlot);
    const bool hasOnlyParameters = place.stage == Stage::Entry && !function_.isGenerator;
    point.setLive(kFirstLocalSlot,
                  hasOnlyParameters ? kFirstLocalSlot + function_.parameters : end);
    if (place.stage == Stage::Calling) {
      const int callee = function_.code->co_framesize;
      point.setLive(callee + kFunctionSlot);
      point.setLive(callee + kFirstLocalSlot, callee + kCalleeSlots);
    }
    return point;
  }

  [[nodiscard]] Place placeAt(uint32_t offset) const override { return function_.placeAt(offset); }
  [[nodiscard]] Place entryAt(int pc) const override {
    return pc == 0 ? function_.entryPlace() : function_.startOf(pc);
  }
  [[nodiscard]] bool isLeader(int pc) const override { return bytecode_[pc].isLeader; }
  [[nodiscard]] uint64_t countAt(int pc) const override { return python::countAt(function_, pc); }

  [[nodiscard]] std::optional<int> plainSuccessor(int pc) const override {
    switch (bytecode_[pc].opcode) {
      case RETURN_VALUE:
      case RERAISE:
        return kNoSuccessor;
      case JUMP_FORWARD:
        return bytecode_[pc].jump;
      case NOP:
      case POP_TOP:
      case END_SEND:
      case SWAP:
      case LOAD_CONST:
      case LOAD_COMMON_CONSTANT:
      case LOAD_SMALL_INT:
      case LOAD_FAST:
      case LOAD_FAST_BORROW:
      case STORE_FAST:
        return pc + 1;
      default:
        return std::nullopt;
    }
  }

  /// How many of its calls, or of a generator's resumptions, were profiled.
  [[nodiscard]] uint64_t entries() const {
    uint64_t count = function_.isGenerator ? 0 : countAt(0);
    for (int pc = 0; pc < bytecode_.size(); ++pc) {
      count += bytecode_[pc].isResumption ? countAt(pc) : 0;
    }
    return count;
  }

  Function& function_;
  const Bytecode& bytecode_;
};

}  // namespace

bool translate(Function& function) {
  if (function.globals == nullptr) {
    return false;
  }
  const ExceptionAside aside;
  const PyCodeObject* code = function.code;
  const std::string name = publicNameOf(code);
  const auto slots = static_cast<uint32_t>(code->co_framesize);
  Translator(function).run({name.c_str(), slots + kCalleeSlots, slots, function.position,
                            function.entryPlace().offset()});
  return true;
}

}  // namespace tierup::python
