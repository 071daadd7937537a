// Locals, cells and globals.
#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/objects.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

/// The address of a changing name's value.
Val entryOf(Tracelet& t, PyObject* dict, PyObject* name) {
  const int64_t position = std::max<int64_t>(positionOfName(dict, name), 0);
  jit().namespaces().watch(dict);
  return t.made(t.call(Helper::EntryAt,
                       {t.addressOf(dict), t.addressOf(name), t.word(jit().wordOf(position))}));
}

bool loadGlobal(Tracelet& t, PyObject* name) {
  std::optional<Operand> value = loadName(t, t.function.globals, name);
  if (const auto own = value ? std::nullopt : jit().namespaces().assume(t.function.globals, name)) {
    t.assume(own->symbol);
    value = loadName(t, t.function.builtins, name);
  }
  if (value) {
    std::vector results{t.retained(*value), t.null()};
    results.resize(t.i().produced);
    t.finish(results);
  }
  return value.has_value();
}

bool storeGlobal(Tracelet& t, PyObject* name) {
  PyObject* globals = t.function.globals;
  if (!jit().namespaces().expectsChanges(globals, name)) {
    return false;
  }
  const Val entry = entryOf(t, globals, name);
  t.check(
      !hasBits(t.load(kDictWatchers, t.addressOf(globals)), jit().namespaces().otherWatchers()));
  t.finish({}, {replaceReference(t, kEntryValue, entry, t.load(kEntryValue, entry), false,
                                 t.operand(0))});
  return true;
}

void storeLocal(Tracelet& t, int local) {
  Operand value = t.operand(0);
  std::vector released{t.local(local)};
  // What a comprehension puts back came from the local, and may be nothing.
  if (t.function.leafOf(local) != Leaf::Object && !t.i().mayRestore) {
    released.push_back(value);
    value = asLocal(t, t.function, local, value);
  }
  t.set(Frame::kFirstLocal + local, value);
  t.finish({}, released);
}

void copyFreeVariables(Tracelet& t) {
  const Val closure = t.unbox(t.get(Frame::kCallableSlot).value);
  const Val cells = t.load(kFunctionClosure, closure);
  for (int n = 0; n < t.i().arg; ++n) {
    t.set(stackSlot(t.function, n - t.i().arg),
          t.retained(t.ofObject(itemOf(t, cells, Kind::Tuple, t.integer(n)))));
  }
}

}  // namespace

std::optional<Operand> loadName(Tracelet& t, PyObject* dict, PyObject* name) {
  const std::optional<Binding> binding = jit().namespaces().assume(dict, name);
  if (!binding) {
    // A warm start may come before a module has assigned its variables.
    const bool isVariable =
        positionOfName(dict, name) >= 0 ||
        (dict == t.function.globals && jit().namespaces().expectsChanges(dict, name) &&
         positionOfName(t.function.builtins, name) < 0);
    return isVariable ? std::optional(t.ofObject(t.load(kEntryValue, entryOf(t, dict, name))))
                      : std::nullopt;
  }
  if (binding->value == nullptr) {
    return std::nullopt;
  }
  t.assume(binding->symbol);
  Operand value = t.constant(binding->value);
  // An int is often the program's input, so the code is shared between its values.
  if (value.number && !isSmallInt(binding->value)) {
    value.number = t.word(binding->symbol);
  }
  return value;
}

Operand asLocal(Tracelet& t, const Function& function, int local, const Operand& value) {
  return function.leafOf(local) == Leaf::Int ? t.ofInt(t.toInt(value))
                                             : t.ofFloat(t.toFloat(value));
}

Operand replaceReference(Tracelet& t, Field field, Val address, Val old, bool mayBeNull,
                         const Operand& value) {
  const auto storeObject = [&] {
    t.store(field, address, t.unbox(value.value));
    return mayBeNull ? t.ofObjectOrNull(old) : t.ofObject(old);
  };
  if (value.leaves == kObject) {
    return storeObject();
  }
  const Variable released = t.newVariable(Rep::Value);
  const Label done = t.newLabel();
  if ((value.leaves & kObject) != 0) {
    t.when(t.isType(value.value, kObject), Likelihood::Unknown, [&] {
      t.write(released, storeObject().value);
      t.jump(done);
    });
  }
  t.op(Opcode::Settle);
  const Val number = t.refine(value.value, kInt | kFloat);
  const Val made = t.made(
      t.call(Helper::Rebox, {old, number, t.addressOf(&PyFloat_Type), t.addressOf(smallInt(0))}));
  t.store(field, address, made);
  if (value.leaves == kFloat) {
    t.known(kBuiltinType, made, t.addressOf(&PyFloat_Type));
    t.known(kFloatValue, made, t.unbox(number, Rep::Float));
  }
  t.write(released, t.null().value);
  t.place(done);
  return {t.read(released), kNull | (value.leaves & kObject)};
}

bool translateVariable(Tracelet& t) {
  const int n = t.i().arg;
  const auto cell = [&] { return t.unbox(t.refine(t.local(n).value, kObject)); };
  if (t.saw(kSeenRaise)) {
    return false;
  }
  switch (t.i().opcode) {
    case LOAD_FAST_CHECK:
      t.finish({t.retained({t.guardType(t.local(n).value, kPresent)})});
      return true;
    case STORE_FAST:
      storeLocal(t, n);
      return true;
    case DELETE_FAST: {
      const Operand old{t.guardType(t.local(n).value, kPresent)};
      t.set(Frame::kFirstLocal + n, t.null());
      t.finish({}, {old});
      return true;
    }
    case LOAD_DEREF:
      t.finish({t.retained(t.ofObject(t.made(t.load(kCellContent, cell()))))});
      return true;
    case STORE_DEREF:
      t.finish({}, {replaceReference(t, kCellContent, cell(), t.load(kCellContent, cell()), true,
                                     t.operand(0))});
      return true;
    case MAKE_CELL:
      t.set(Frame::kFirstLocal + n,
            t.ofObject(t.made(t.call(Helper::NewCell, {t.local(n).value}))));
      return true;
    case COPY_FREE_VARS:
      copyFreeVariables(t);
      return true;
    case LOAD_GLOBAL:
      return loadGlobal(t, t.name(n >> 1));
    case LOAD_NAME:
      return t.function.namesAreGlobals && loadGlobal(t, t.name(n));
    case STORE_NAME:
      return t.function.namesAreGlobals && storeGlobal(t, t.name(n));
    case STORE_GLOBAL:
      return storeGlobal(t, t.name(n));
    default:
      return false;
  }
}

}  // namespace tierup::python
