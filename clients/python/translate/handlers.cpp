#include "clients/python/translate/handlers.h"

#include <bit>

#include "clients/python/profile/recorder.h"
#include "clients/python/translate/binding.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

struct Catch {
  int body;
  std::vector<PyObject*> classes;
  std::vector<uint32_t> assumptions;

  void assume(Tracelet& t) const {
    std::ranges::for_each(assumptions, [&](uint32_t symbol) { t.assume(symbol); });
  }
};

std::optional<Catch> blindCatchOf(const Tracelet& t) {
  const Function& function = t.function;
  const Bytecode& bytecode = function.bytecode;
  const Handler* handler = t.i().handler >= 0 ? &bytecode.handler(t.i().handler) : nullptr;
  const auto blind = handler != nullptr ? bytecode.asBlind(*handler) : std::nullopt;
  if (!blind || countAt(function, blind->last) == 0) {
    return std::nullopt;
  }
  for (int pc = blind->body; pc <= blind->last; ++pc) {
    if (function.distrusted.contains(pc)) {
      return std::nullopt;
    }
  }
  Catch found{blind->body, std::vector(blind->classes == 0 ? 1 : 0, PyExc_BaseException), {}};
  for (int n = 1; n <= blind->classes; ++n) {
    PyObject* type = nullptr;
    for (PyObject* names : {function.globals, function.builtins}) {
      const auto binding =
          program().namespaces().assume(names, t.name(bytecode[handler->pc + n].arg >> 1));
      if (!binding) {
        break;
      }
      found.assumptions.push_back(binding->symbol);
      if (type = binding->value; type != nullptr) {
        break;
      }
    }
    if (type == nullptr || !PyExceptionClass_Check(type)) {
      return std::nullopt;
    }
    found.classes.push_back(type);
  }
  return found;
}

void goToBody(Tracelet& t, int body) {
  const auto runs = static_cast<double>(std::max<uint64_t>(t.profile().count, 1));
  t.goTo(t.function.startOf(body),
         std::min(1.0, static_cast<double>(countAt(t.function, body)) / runs));
}

/// The note takes the place of the stack from the handler's depth up to the operand `end`.
void enterBody(Tracelet& t, const Catch& found, const Operand& note, int end) {
  const int first = t.function.bytecode.handler(t.i().handler).depth - t.i().base();
  std::vector<Val> dropped;
  for (int n = end; n-- > first;) {
    dropped.push_back(t.operand(n).value);
  }
  t.set(t.operandSlot(first), note);
  t.at(t.function.startOf(found.body));
  // Only an exit may run a finalizer, which could look.
  if (!dropped.empty()) {
    t.emit(Opcode::Release, {}, dropped);
  }
}

/// `contents` are a callee's, or none. The note takes them over, and a local may be unset.
Operand buildNote(Tracelet& t, Cause cause, PyObject* type, const Operands& contents,
                  const Operands& arguments) {
  const Val note = allocateTuple(t, kClassOfNote + 1 + std::ssize(contents) + cause.arguments);
  const Val own = t.integer(std::bit_cast<int64_t>(cause));
  Operands items{
      t.newInt(contents.empty() ? own : own | (t.op(Opcode::OwnWord) << Cause::kCallShift)),
      t.borrowed(t.addressOf(type))};
  items.insert(items.end(), contents.begin(), contents.end());
  for (const Operand& argument : arguments) {
    items.push_back(t.lent(argument));
  }
  t.storeAll(field::kTupleItem, sizeof(PyObject*), note, items);
  for (int n = 0; n < std::ssize(items); ++n) {
    const bool isLocal = n > kClassOfNote && n < kClassOfNote + std::ssize(contents);
    isLocal
        ? t.when(!equal(t.pointerOf(items[n]), 0), Likelihood::Unknown, [&] { t.steal(items[n]); })
        : static_cast<void>(t.steal(items[n]));
  }
  return t.owned(note);
}

void giveNoteToCaller(Tracelet& t, Cause cause, PyObject* type, const Operands& arguments) {
  t.leaveIf(equal(t.op(Opcode::OwnWord), 0), Likelihood::Unknown, [&] { translateGenerically(t); });
  t.op(Opcode::PopFrame);
  Operands contents;
  for (int n = 0; n < t.function.locals; ++n) {
    contents.push_back(t.local(n));
  }
  contents.push_back(t.get(kFunctionSlot));
  const Operand note = buildNote(t, cause, type, contents, arguments);
  Operands stack;
  for (int n = t.i().depth; n-- > 0;) {
    stack.push_back(t.local(t.function.locals + n));
  }
  t.drop(stack);
  t.op(Opcode::InlineReturn, note.value, note.value);
  // Only an inlined frame has a word.
  t.exit();
  t.end();
}

/// For an exception that the instruction at `pc` would raise.
Miss planNote(Tracelet& t, int pc, Failure failure, PyObject* type) {
  constexpr int kMostLocals = 12;
  const auto unit = static_cast<uint16_t>(t.function.bytecode[pc].unit);
  const auto causeWith = [=](const Operands& arguments) {
    return Cause{failure, static_cast<uint8_t>(arguments.size()), unit};
  };
  if (std::cmp_greater(t.i().depth, Emitter::kMaxOperands) ||
      t.function.distrusted.contains(t.pc())) {
    return nullptr;
  }
  if (t.i().handler < 0) {
    if (t.function.locals > kMostLocals || obstacleToInlining(t.function) != nullptr) {
      return nullptr;
    }
    return [=, &t](const Operands& arguments) {
      giveNoteToCaller(t, causeWith(arguments), type, arguments);
    };
  }
  const std::optional<Catch> found = blindCatchOf(t);
  const auto catches = [&](PyObject* each) { return PyErr_GivenExceptionMatches(type, each) != 0; };
  if (!found || !std::ranges::any_of(found->classes, catches)) {
    return nullptr;
  }
  return [=, &t](const Operands& arguments) {
    found->assume(t);
    enterBody(t, *found, buildNote(t, causeWith(arguments), type, {}, arguments), t.i().consumed);
    goToBody(t, found->body);
  };
}

/// Whether making and dropping an instance runs no code but CPython's, and cannot fail.
bool isPlainException(PyObject* object) {
  if (object == nullptr || !PyType_CheckExact(object) || !PyExceptionClass_Check(object)) {
    return false;
  }
  const auto* type = as<PyTypeObject>(object);
  const auto sharesInitializer = [&](PyObject* other) {
    return type->tp_init == as<PyTypeObject>(other)->tp_init;
  };
  return type->tp_new == as<PyTypeObject>(PyExc_BaseException)->tp_new &&
         type->tp_finalize == nullptr &&
         std::ranges::any_of(
             std::array{PyExc_BaseException, PyExc_StopIteration, PyExc_AttributeError},
             sharesInitializer);
}

}  // namespace

Miss planMiss(Tracelet& t, Failure failure, PyObject* type) {
  return t.saw(kSeenRaise) ? planNote(t, t.pc(), failure, type) : nullptr;
}

Miss planMissIn(Tracelet& t, Kind kind) {
  switch (kind) {
    case Kind::Dict:
      return planMiss(t, Failure::Constructed, PyExc_KeyError);
    case Kind::List:
      return planMiss(t, Failure::ListIndex, PyExc_IndexError);
    case Kind::Tuple:
      return planMiss(t, Failure::TupleIndex, PyExc_IndexError);
    default:
      return kind == Kind::Str ? planMiss(t, Failure::StringIndex, PyExc_IndexError) : nullptr;
  }
}

bool translateRaise(Tracelet& t) {
  const Bytecode& bytecode = t.function.bytecode;
  const bool isCall = t.i().opcode == CALL && bytecode.isFollowedBy(t.pc(), RAISE_VARARGS);
  const int pc = t.pc() + (isCall ? 1 : 0);
  if (bytecode[pc].opcode != RAISE_VARARGS || bytecode[pc].arg != 1 ||
      bytecode[pc].handler != t.i().handler) {
    return false;
  }
  PyObject* type = t.fact(t.operandSlot(0)).constant;
  const Miss miss = isPlainException(type) ? planNote(t, pc, Failure::Constructed, type) : nullptr;
  if (!miss) {
    return false;
  }
  t.checkClass(t.operand(0), as<PyTypeObject>(type));
  if (isCall) {
    t.check(equal(t.pointerOf(t.operand(1)), 0));
  }
  miss(t.operands(2));
  return true;
}

int64_t wordForCallee(const Tracelet& t) {
  // These two do more with an exception than pass it on.
  const bool passesOn = t.i().opcode != LOAD_ATTR && t.i().opcode != FOR_ITER;
  return passesOn && t.saw(kSeenRaise) && std::cmp_less(t.i().depth, Emitter::kMaxOperands) &&
                 blindCatchOf(t)
             ? t.i().unit + 1
             : 0;
}

Val takeNote(Tracelet& t, int kept) {
  const Catch found = blindCatchOf(t).value();
  found.assume(t);
  const Val note = t.pointerOf(t.operand(kept));
  const Val type = itemOf(t, note, Kind::Tuple, t.integer(kClassOfNote));
  const Variable isCaught = t.newVariable(Rep::Bool);
  t.write(isCaught, t.boolean(false));
  for (PyObject* each : found.classes) {
    t.write(isCaught, either(t.read(isCaught), equal(type, t.addressOf(each))));
  }
  for (PyObject* each : found.classes) {
    // `except` does not ask a metaclass.
    if (PyType_CheckExact(each)) {
      t.when(!t.read(isCaught), Likelihood::Unknown, [&] {
        t.write(isCaught, equal(t.call(Helper::IsSubclass, {type, t.addressOf(each)}), 1));
      });
    }
  }
  // The finalizer of an operand that the callee has dropped needs its frame.
  t.leaveIf(both(t.read(isCaught), !t.hasDeferred()), Likelihood::Usual, [&] {
    enterBody(t, found, t.owned(note), kept);
    goToBody(t, found.body);
  });
  t.reach(Stage::Called, kept);
  return t.callVm(Helper::RaiseFromCallee, {t.context(), note}, t.operandSlot(kept));
}

Val callCatcher(Tracelet& t, int firstOverwritten) {
  const std::optional<Catch> found = blindCatchOf(t);
  if (!found) {
    return t.callVm(Helper::Catch, {t.context(), t.ownFrame()}, firstOverwritten);
  }
  found->assume(t);
  const auto type = [&](size_t n) {
    return n < found->classes.size() ? t.addressOf(found->classes[n]) : t.integer(0);
  };
  const Val outcome =
      t.callVm(Helper::CatchBlindly,
               {t.context(), t.ownFrame(), type(0), type(1), type(2), type(3)}, firstOverwritten);
  t.leaveIf(equal(outcome, kJump), Likelihood::Usual, [&] {
    t.at(t.function.startOf(found->body));
    goToBody(t, found->body);
  });
  return outcome;
}

void translateEndOfHandler(Tracelet& t) {
  if (t.i().isInBlindHandler) {
    const Operand note = t.operand(0);
    const Val isNote =
        equal(t.load(field::kBuiltinType, t.pointerOf(note)), t.addressOf(&PyTuple_Type));
    t.leaveIf(isNote, Likelihood::Usual, [&] {
      t.reach(Stage::Done, 0);
      t.releaseInPlace({note});
    });
  }
  translateGenerically(t);
}

}  // namespace tierup::python
