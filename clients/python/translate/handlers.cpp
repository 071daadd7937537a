#include "clients/python/translate/handlers.h"

#include "clients/python/profile/recorder.h"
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

}  // namespace

Miss planMiss(Tracelet& t, Failure failure) {
  const std::optional<Catch> found = t.saw(kSeenRaise) ? blindCatchOf(t) : std::nullopt;
  const auto catches = [&](PyObject* type) {
    return PyErr_GivenExceptionMatches(exceptionClassOf(failure), type) != 0;
  };
  if (!found || !std::ranges::any_of(found->classes, catches) ||
      std::cmp_greater(t.i().depth, Emitter::kMaxOperands)) {
    return nullptr;
  }
  return [=, &t](const Operand& object) {
    found->assume(t);
    const int first = t.function.bytecode.handler(t.i().handler).depth - t.i().base();
    std::vector<Val> dropped;
    for (int n = t.i().consumed; n-- > first;) {
      dropped.push_back(t.operand(n).value);
    }
    const Operand code = t.newInt(t.integer(codeOf(failure, t.i().unit)));
    t.set(t.operandSlot(first), buildTuple(t, {code, t.lent(object)}));
    t.at(t.function.startOf(found->body));
    // Only an exit may run a finalizer, which could look.
    t.emit(Opcode::Release, {}, dropped);
    goToBody(t, found->body);
  };
}

Miss planMissIn(Tracelet& t, Kind kind) {
  switch (kind) {
    case Kind::Dict:
      return planMiss(t, Failure::Key);
    case Kind::List:
      return planMiss(t, Failure::ListIndex);
    case Kind::Tuple:
      return planMiss(t, Failure::TupleIndex);
    default:
      return kind == Kind::Str ? planMiss(t, Failure::StringIndex) : nullptr;
  }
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
