// Locals, cells and globals.
#include "clients/python/runtime/tables.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

Operand borrowLocal(Tracelet& t, int local) {
  Operand value = t.local(local);
  if (value.mayBeOwned()) {
    value.value = t.borrowed(t.pointerOf(value)).value;
    value.ownership = Fact::kBorrowed;
  }
  return value;
}

/// Gives what the local held.
Operand exchangeLocal(Tracelet& t, int local, const Operand& value) {
  const Operand old = t.local(local);
  t.set(kFirstLocalSlot + local, value);
  return old;
}

bool translateLocal(Tracelet& t) {
  const int n = t.i().arg;
  const int first = n >> 4;
  const int second = n & 15;
  switch (t.i().opcode) {
    case LOAD_FAST:
      t.finish({t.copyOf(t.local(n))});
      break;
    case LOAD_FAST_LOAD_FAST:
      t.finish({t.copyOf(t.local(first)), t.copyOf(t.local(second))});
      break;
    case LOAD_FAST_BORROW:
      t.finish({borrowLocal(t, n)});
      break;
    case LOAD_FAST_BORROW_LOAD_FAST_BORROW:
      t.finish({borrowLocal(t, first), borrowLocal(t, second)});
      break;
    case LOAD_FAST_AND_CLEAR:
      t.finish({exchangeLocal(t, n, t.null())});
      break;
    case STORE_FAST:
      t.finish({}, {exchangeLocal(t, n, t.operand(0))});
      break;
    case STORE_FAST_STORE_FAST:
      // A finalizer may look at the second local, so an exit leaves that store to be done.
      if (const Operand old = exchangeLocal(t, first, t.operand(1)); old.mayBeOwned()) {
        t.reach(Stage::Done, 1);
        t.release({old});
      }
      t.finish({}, {exchangeLocal(t, second, t.operand(0))});
      break;
    case STORE_FAST_LOAD_FAST: {
      const Operand old = exchangeLocal(t, first, t.operand(0));
      t.finish({t.copyOf(t.local(second))}, {old});
      break;
    }
    case LOAD_FAST_CHECK:
    case DELETE_FAST:
      translateBy(t, [&] {
        t.nonNull(t.pointerOf(t.local(n)));
        t.i().opcode == DELETE_FAST ? t.finish({}, {exchangeLocal(t, n, t.null())})
                                    : t.finish({t.copyOf(t.local(n))});
      });
      break;
    default:
      return false;
  }
  return true;
}

void makeCell(Tracelet& t, int local) {
  const Val cell = t.allocate(Helper::NewCell, &PyCell_Type);
  t.known(kCellContent, cell, t.integer(0));
  const Operand content = t.local(local);
  t.store(kCellContent, cell, t.pointerOf(content));
  t.when(!equal(t.pointerOf(content), 0), Likelihood::Unknown, [&] { t.steal(content); });
  t.set(kFirstLocalSlot + local, t.owned(cell));
}

bool translateCell(Tracelet& t) {
  const int n = t.i().arg;
  switch (t.i().opcode) {
    case LOAD_DEREF:
      translateBy(t, [&] {
        t.finish({t.retained(t.nonNull(t.load(kCellContent, t.pointerOf(t.local(n)))))});
      });
      break;
    case STORE_DEREF: {
      const Val cell = t.pointerOf(t.local(n));
      const Val old = t.load(kCellContent, cell);
      t.replace(cell, kCellContent, cell, old, t.operand(0));
      t.finish({}, {t.ownedOrNull(old)});
      break;
    }
    case MAKE_CELL:
      makeCell(t, n);
      break;
    case COPY_FREE_VARS: {
      const Val cells = t.load(kFunctionClosure, t.pointerOf(t.get(kFunctionSlot)));
      for (int each = 0; each < n; ++each) {
        t.set(kFirstLocalSlot + t.function.locals - n + each,
              t.retained(itemOf(t, cells, Kind::Tuple, t.integer(each))));
      }
      break;
    }
    default:
      return false;
  }
  return true;
}

/// The address of a changing name's value.
Val entryOf(Tracelet& t, PyObject* dict, PyObject* name) {
  const int64_t position = std::max<int64_t>(positionOfName(dict, name), 0);
  program().namespaces().watch(dict);
  return t.nonNull(t.call(
      Helper::EntryAt, {t.addressOf(dict), t.addressOf(name), t.word(program().wordOf(position))}));
}

Plan planGlobalLoad(Tracelet& t, PyObject* name) {
  std::function<Operand()> load = planName(t, t.function.globals, name);
  const std::optional<Binding> absence =
      load ? std::nullopt : program().namespaces().assume(t.function.globals, name);
  if (absence) {
    load = planName(t, t.function.builtins, name);
  }
  if (!load) {
    return nullptr;
  }
  return [=, &t] {
    if (absence) {
      t.assume(absence->symbol);
    }
    Operands results{load(), t.null()};
    results.resize(t.i().produced);
    t.finish(results);
  };
}

Plan planGlobalStore(Tracelet& t, PyObject* name) {
  PyObject* globals = t.function.globals;
  // A name that is deleted again and again has no entry to store in.
  if (!program().namespaces().expectsChanges(globals, name) || t.saw(kSeenUnset)) {
    return nullptr;
  }
  return [=, &t] {
    const Val dict = t.addressOf(globals);
    const Val entry = entryOf(t, globals, name);
    t.check(!hasBits(t.load(kDictWatchers, dict), program().namespaces().otherWatchers()));
    t.checkNotLazy(t.operand(0));
    const Val old = t.load(kEntryValue, entry);
    t.replace(dict, kEntryValue, entry, old, t.operand(0));
    t.finish({}, {t.owned(old)});
  };
}

}  // namespace

std::function<Operand()> planName(Tracelet& t, PyObject* dict, PyObject* name) {
  const std::optional<Binding> binding = program().namespaces().assume(dict, name);
  if (!binding) {
    // A warm start may come before a module has assigned its variables.
    const bool isVariable =
        positionOfName(dict, name) >= 0 ||
        (dict == t.function.globals && program().namespaces().expectsChanges(dict, name) &&
         positionOfName(t.function.builtins, name) < 0);
    if (!isVariable) {
      return nullptr;
    }
    return [=, &t] {
      const Val value = t.load(kEntryValue, entryOf(t, dict, name));
      t.checkNotLazy(t.borrowed(value));
      return t.retained(value);
    };
  }
  if (binding->value == nullptr) {
    return nullptr;
  }
  return [=, &t] {
    t.assume(binding->symbol);
    if (!holdsNumbers(binding->value)) {
      return t.constant(binding->value);
    }
    // A number may be the program's input, so code is shared between its values, and hides them.
    const int64_t number = exactIntOf(binding->value);
    const bool isSmall = number >= kLeastSmallInt && number <= kGreatestSmallInt;
    Operand value =
        isSmall ? t.newInt(t.word(binding->symbol)) : t.retained(t.constantPointer(binding->value));
    if (number != kNoInt) {
      value.number = t.word(binding->symbol);
      value.privateNumber = number;
    }
    return value;
  };
}

bool translateVariable(Tracelet& t) {
  const int opcode = t.i().opcode;
  const bool isGlobal =
      opcode == LOAD_GLOBAL || opcode == STORE_GLOBAL ||
      (t.function.namesAreGlobals && (opcode == LOAD_NAME || opcode == STORE_NAME));
  if (!isGlobal) {
    return translateLocal(t) || translateCell(t);
  }
  PyObject* name = t.name(opcode == LOAD_GLOBAL ? t.i().arg >> 1 : t.i().arg);
  translateBy(t, t.i().produced > 0 ? planGlobalLoad(t, name) : planGlobalStore(t, name));
  return true;
}

}  // namespace tierup::python
