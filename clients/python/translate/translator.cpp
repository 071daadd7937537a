#include "clients/python/translate/translator.h"

#include <cstring>
#include <string>

#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

constexpr int kLongestTracelet = 64;

/// The translations that lean on the profile, or that may free something.
bool translateSpeculatively(Tracelet& t) {
  switch (t.i().opcode) {
    case POP_TOP:
      t.finish({});
      return true;
    case END_SEND:
      t.finish({t.operand(1)}, {t.operand(0)});
      return true;
    case POP_JUMP_IF_NONE:
    case POP_JUMP_IF_NOT_NONE:
      translateBranch(t);
      return true;
    case IS_OP:
      translateIdentity(t);
      return true;
    case LOAD_ATTR:
      return translateLoadAttribute(t);
    case STORE_ATTR:
      return translateStoreAttribute(t);
    case LOAD_SUPER_ATTR:
      return translateSuperAttribute(t);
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
    case BINARY_SLICE:
      return translateSlice(t);
    case BUILD_TUPLE:
    case BUILD_LIST:
    case BUILD_MAP:
    case BUILD_STRING:
      return translateBuild(t);
    case CALL_INTRINSIC_1:
      return translateIntrinsic(t);
    case PUSH_EXC_INFO:
    case POP_EXCEPT:
      translateHandledException(t);
      return true;
    case FORMAT_SIMPLE:
      return translateFormat(t);
    case MAKE_FUNCTION:
      return translateMakeFunction(t);
    case UNPACK_SEQUENCE:
      return translateUnpack(t);
    case LIST_APPEND:
    case LIST_EXTEND:
    case SET_ADD:
    case MAP_ADD:
      return translateAdd(t);
    case GET_ITER:
    case GET_YIELD_FROM_ITER:
      return translateGetIterator(t);
    case FOR_ITER:
      return translateIterate(t);
    case SEND:
      return translateResumption(t);
    case CALL:
      return translateCall(t);
    default:
      return translateVariable(t);
  }
}

/// The translations that are right whatever happens. False for any other instruction.
bool translatePlainly(Tracelet& t) {
  const Instruction& i = t.i();
  switch (i.opcode) {
    case NOP:
      break;
    case RESUME:
      // Recursion is a loop too.
      if ((i.arg & RESUME_OPARG_LOCATION_MASK) < RESUME_AFTER_YIELD_FROM) {
        t.when(!t.op(Opcode::IsInlined), Likelihood::Unknown, [&] { t.op(Opcode::Poll); });
      }
      break;
    case PUSH_NULL:
      t.finish({t.null()});
      break;
    case COPY:
      t.finish({t.retained(t.operand(-i.arg))});
      break;
    case SWAP: {
      const Operand top = t.operand(i.arg - 1);
      t.set(t.operandSlot(i.arg - 1), t.operand(0));
      t.set(t.operandSlot(0), top);
      break;
    }
    case LOAD_CONST:
      t.finish({t.retained(t.constant(PyTuple_GET_ITEM(t.function.code->co_consts, i.arg)))});
      break;
    case LOAD_COMMON_CONSTANT:
      t.finish({t.retained(t.constant(interpreter->common_consts[i.arg]))});
      break;
    case LOAD_SMALL_INT:
      t.finish({t.ofInt(t.integer(i.arg))});
      break;
    case LOAD_FAST: {
      Operand value = t.local(i.arg);
      value.value = t.refine(value.value, kPresent);
      value.leaves &= kPresent;
      t.finish({t.retained(value)});
      break;
    }
    case LOAD_FAST_AND_CLEAR:
      t.finish({t.local(i.arg)});
      t.set(Frame::kFirstLocal + i.arg, t.null());
      break;
    case UNARY_NOT:
      t.finish({t.ofBool(!t.is(t.operand(0), Py_True))});
      break;
    case JUMP_FORWARD:
      t.goTo(i.jump);
      break;
    case POP_JUMP_IF_TRUE:
    case POP_JUMP_IF_FALSE:
      translateBranch(t);
      break;
    case RETURN_VALUE:
      translateReturn(t);
      break;
    case YIELD_VALUE:
      translateYield(t);
      break;
    case RERAISE:
      leaveToDriver(t);
      break;
    default:
      return false;
  }
  return true;
}

void translateInstruction(Tracelet& t) {
  t.save(Payoff::kSavedByInstruction);
  if (t.i().isForeign) {
    t.save(-Payoff::kLostByHandOver);
    return leaveToDriver(t);
  }
  const bool isTrusted = !t.function.distrusted.contains(t.pc()) && !t.saw(kSeenFinalizer);
  if (!translatePlainly(t) && (!isTrusted || !translateSpeculatively(t))) {
    translateGenerically(t);
  }
}

class Translator {
 public:
  explicit Translator(Function& function) : function_(function), bytecode_(function.bytecode) {}

  void run() {
    function_.payoff = {};
    ++Payoff::era;
    outline_.reach(kEntry.offset());
    for (int pc = 1; pc < bytecode_.size(); ++pc) {
      if (function_.handle->sites[pc].is_entry) {
        outline_.reach(Place{pc}.offset());
      }
    }
    while (const std::optional<uint32_t> offset = outline_.takeNext()) {
      const Place place = Place::fromOffset(*offset);
      if (place.stage == Place::kPrologue) {
        Tracelet t(function_, outline_, place, function_.entries());
        function_.isGenerator ? translateGeneratorPrologue(t) : translatePrologue(t);
        submit(t, false);
      } else if (isWorthTranslating(place.pc) || function_.handle->sites[place.pc].is_entry) {
        translateTracelet(place.pc);
      }
    }
    describeFunction();
  }

 private:
  static constexpr Place kEntry{0, Place::kPrologue};

  /// Profiling may have started after the frame was set up.
  [[nodiscard]] uint64_t countAt(int pc) const {
    return function_.profile(std::max(pc, bytecode_.firstPc())).count;
  }

  /// Code that never ran is translated only if it needs no profile, and soon returns or joins code
  /// that did run. That saves a recompile for the tail of a loop, or a default value.
  [[nodiscard]] bool isWorthTranslating(int pc) const {
    constexpr int kLongestUnseenRun = 8;
    for (int length = 0; length < kLongestUnseenRun && countAt(pc) == 0; ++length) {
      const int opcode = bytecode_[pc].opcode;
      if (opcode == RETURN_VALUE || function_.distrusted.contains(pc)) {
        return true;
      }
      if (opcode != NOP && opcode != POP_TOP && opcode != LOAD_CONST && opcode != LOAD_SMALL_INT &&
          opcode != LOAD_FAST && opcode != JUMP_FORWARD && opcode != SWAP && opcode != STORE_FAST) {
        return false;
      }
      pc = opcode == JUMP_FORWARD ? bytecode_[pc].jump : pc + 1;
    }
    return countAt(pc) > 0;
  }

  void translateTracelet(const int start) {
    Tracelet t(function_, outline_, {start}, countAt(start));
    for (int pc = start;;) {
      t.begin(pc);
      translateInstruction(t);
      if (!t.next()) {
        break;
      }
      pc = *t.next();
      if (pc - start >= kLongestTracelet || bytecode_[pc].isLeader ||
          function_.handle->sites[pc].is_entry || !isWorthTranslating(pc)) {
        t.goTo(pc);
        break;
      }
    }
    submit(t, bytecode_[start].isLoopHeader && !function_.distrusted.contains(start));
  }

  /// A loop's header checks that its unboxed locals are so, which makes them so on every path.
  void submit(Tracelet& t, bool isHeader) const {
    std::vector<tierup_precondition> preconditions;
    std::vector<tierup_postcondition> postconditions;
    for (const int local : function_.numericLocals) {
      const auto slot = static_cast<uint32_t>(Frame::kFirstLocal + local);
      if (const Leaf leaf = function_.leafOf(local); leaf != Leaf::Object) {
        postconditions.push_back({slot, kAny, true});
        if (isHeader) {
          preconditions.push_back({slot, setOf(leaf) | kNull, 0});
        }
      }
    }
    t.submit(preconditions, postconditions);
  }

  [[nodiscard]] std::vector<uint8_t> liveAt(Place place) const {
    int first = Frame::kCallableSlot;
    int end = stackSlot(function_, bytecode_.depthAt(place));
    if (place.stage == Place::kPrologue) {
      end = Frame::kFirstLocal + (function_.isGenerator ? 1 : function_.parameters);
    } else if (place.stage == Place::kLeaving) {
      first = stackSlot(function_, bytecode_[place.pc].base());
    }
    std::vector<uint8_t> bits((end + 7) / 8);
    for (int slot = first; slot < end; ++slot) {
      bits[slot / 8] |= 1U << (slot % 8);
    }
    return bits;
  }

  void describeFunction() const {
    for (const uint32_t offset : outline_.points()) {
      const std::vector<uint8_t> live = liveAt(Place::fromOffset(offset));
      tierup_add_point(jit().vm(), offset, live.data(), live.size(), 0);
    }
    const PyCodeObject* code = function_.code;
    const std::string name = utf8Of(code->co_filename) + ":" +
                             std::to_string(code->co_firstlineno) + " " + utf8Of(code->co_qualname);
    const tierup_shape shape{name.c_str(), static_cast<uint32_t>(slotCount(function_)), 0,
                             function_.position, kEntry.offset()};
    tierup_end_function(jit().vm(), &shape);
  }

  static std::string utf8Of(PyObject* string) {
    constexpr size_t kLongest = 400;
    const char* text = PyUnicode_AsUTF8(string);
    if (text == nullptr) {
      PyErr_Clear();
    }
    return text != nullptr && std::strlen(text) <= kLongest ? text : "?";
  }

  Function& function_;
  const Bytecode& bytecode_;
  sdk::Outline outline_;
};

}  // namespace

bool translate(Function& function) {
  if (function.globals == nullptr) {
    return false;
  }
  // An exit may ask for code while its exception is on its way.
  PyObject* raised = PyErr_GetRaisedException();
  Translator(function).run();
  PyErr_SetRaisedException(raised);
  return true;
}

}  // namespace tierup::python
