// Subscripts, membership, displays and unpacking.
#include "clients/python/runtime/keys.h"
#include "clients/python/translate/handlers.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

/// Longer displays and unpackings are generic.
constexpr int kMostItems = 16;

bool isSequence(Kind kind) { return kind == Kind::List || kind == Kind::Tuple; }

Val listSlot(Tracelet& t, Val list, Val index) {
  return t.load(kListItems, list) + (index << kPointerShift);
}

Val answered(Tracelet& t, Val answer) {
  t.check(!equal(answer, kCannot));
  return answer;
}

Val containerOf(Tracelet& t, const Operand& operand, Kind kind, PyTypeObject* subclass) {
  return subclass != nullptr ? t.instanceOf(operand, subclass) : t.exact(operand, kind);
}

void giveCharacter(Tracelet& t, Val string, Val index) {
  if (t.isUnreliable()) {
    t.leaveIf(!isAscii(t, string), Likelihood::Unknown, [&] {
      t.finish({t.owned(t.nonNull(t.call(Helper::CharacterAt, {string, index})))});
    });
  } else {
    t.check(isAscii(t, string));
  }
  t.finish({t.immortal(itemOf(t, string, Kind::Str, index))});
}

/// Stores in a dictionary, which takes references of its own. Gives the old value, owned.
Operand storeKey(Tracelet& t, Val dict, const Operand& key, const Operand& value) {
  return t.ownedOrNull(
      answered(t, t.call(Helper::DictSet, {dict, t.pointerOf(key), t.pointerOf(value)})));
}

/// 1 or 0. Empty if it takes the generic translation.
std::function<Val()> planMembership(Tracelet& t, Kind itemKind, Kind kind, PyTypeObject* subclass) {
  const auto ask = [=, &t](Helper helper, Helper helperForInt) {
    return [=, &t] {
      Val container = containerOf(t, t.operand(1), kind, subclass);
      if (kind == Kind::MappingProxy) {
        container = t.exact(t.borrowed(t.load(kProxiedMapping, container)), Kind::Dict);
      }
      return answered(t, itemKind == Kind::Int
                             ? t.call(helperForInt, {container, t.toInt(t.operand(0))})
                             : t.call(helper, {container, t.pointerOf(t.operand(0))}));
    };
  };
  if (kind == Kind::Str && itemKind == Kind::Str) {
    return [&t] {
      const Val text = t.exact(t.operand(1), Kind::Str);
      return t.call(Helper::StringContains, {text, t.exact(t.operand(0), Kind::Str)});
    };
  }
  if (kind == Kind::Set || kind == Kind::FrozenSet) {
    return ask(itemKind == Kind::Str ? Helper::ProbeSetForString : Helper::SetContains,
               Helper::ProbeSetForInt);
  }
  if (kind == Kind::Dict || kind == Kind::MappingProxy) {
    return ask(itemKind == Kind::Str ? Helper::ProbeDictForString : Helper::DictGet,
               Helper::ProbeDictForInt);
  }
  // A long search that fails near its end would be done twice.
  if (isSequence(kind) && !t.isUnreliable()) {
    return ask(Helper::SequenceContains, Helper::SequenceContainsInt);
  }
  return nullptr;
}

/// `(a, b, *rest)`, as a call with a star has it, with no list in between.
void translateSpreadTuple(Tracelet& t) {
  const auto plan = [&](int size) -> Plan {
    return [=, &t] {
      Operands items = t.operands();
      const Operand rest = t.local(t.function.bytecode[t.pc() + 1].arg);
      std::ranges::copy(itemsOfTuple(t, rest, size), std::back_inserter(items));
      t.finishThrough(t.pc() + 3, t.operandSlot(0), buildTuple(t, items), {});
    };
  };
  Cases(t).addSizes(t.function.profile(t.pc() + 2).results, Spread::kMostPositional, plan).emit();
}

}  // namespace

Val checkedIndex(Tracelet& t, Val index, Val length) {
  if (t.saw(kSeenNegative)) {
    index = t.select(less(index, 0), index + length, index);
  }
  t.check(below(index, length));
  return index;
}

Val lengthOf(Tracelet& t, Val object, Kind kind) {
  switch (kind) {
    case Kind::Str:
      return t.load(kStringLength, object);
    case Kind::List:
    case Kind::ByteArray:
      return t.load(kListSize, object);
    case Kind::Dict:
      return t.load(kDictSize, object);
    case Kind::Set:
    case Kind::FrozenSet:
      return t.load(kSetSize, object);
    default:
      return t.load(kFixedSize, object);
  }
}

Val isAscii(Tracelet& t, Val string) {
  return equal(t.load(kStringState, string) & kCompactAsciiBits, kCompactAsciiBits);
}

Val isAsciiCharacter(Tracelet& t, Val string) {
  return both(equal(t.load(kStringLength, string), 1), isAscii(t, string));
}

Val asciiString(Tracelet& t, Val code) {
  auto& strings = _Py_SINGLETON(strings).ascii;
  const Val string = t.addressOf(&strings[0]) + (code * sizeof(strings[0]));
  t.known(kBuiltinType, string, t.addressOf(&PyUnicode_Type));
  t.known(kStringLength, string, t.integer(1));
  t.known(kStringState, string, t.integer(*as<uint8_t>(&strings[0]._ascii.state)));
  t.known(kAsciiCharacter, string, code);
  return string;
}

Val itemOf(Tracelet& t, Val sequence, Kind kind, Val index) {
  if (kind == Kind::Str) {
    return asciiString(t, t.load(kAsciiCharacter, sequence + index));
  }
  return kind == Kind::List ? t.load(kListItem, listSlot(t, sequence, index))
                            : t.load(kTupleItem, sequence + (index << kPointerShift));
}

Val byteOf(Tracelet& t, Val sequence, Kind kind, Val index) {
  return kind == Kind::Bytes ? t.load(kByte, sequence + index)
                             : t.load(kByteArrayItem, t.load(kByteArrayStart, sequence) + index);
}

void appendTo(Tracelet& t, Val list, const Operand& value) {
  const Val size = t.load(kListSize, list);
  t.when(!less(size, t.load(kListCapacity, list)), Likelihood::Rare,
         [&] { t.check(t.call(Helper::GrowList, {list})); });
  t.fill(kListItem, listSlot(t, list, size), value);
  t.store(kListSize, list, size + 1);
}

Val findKey(Tracelet& t, Val dict, const Operand& key, Kind keyKind) {
  if (keyKind == Kind::Str) {
    return answered(t, t.call(Helper::ProbeDictForString, {dict, t.pointerOf(key)}));
  }
  return answered(t, keyKind == Kind::Int ? t.call(Helper::ProbeDictForInt, {dict, t.toInt(key)})
                                          : t.call(Helper::DictGet, {dict, t.pointerOf(key)}));
}

Val allocateTuple(Tracelet& t, int64_t size) {
  if (size == 0) {
    const Val empty = t.constantPointer(as(&_Py_SINGLETON(tuple_empty)));
    t.known(kFixedSize, empty, t.integer(0));
    return empty;
  }
  const Val tuple = t.allocate(Helper::NewTuple, &PyTuple_Type, {t.integer(size)});
  t.known(kFixedSize, tuple, t.integer(size));
  return tuple;
}

Operand finishTuple(Tracelet& t, Val tuple, const Operands& items) {
  t.stealAll(items);
  return items.empty() ? t.immortal(tuple) : t.owned(tuple);
}

Operand buildTuple(Tracelet& t, const Operands& items) {
  const Val tuple = allocateTuple(t, std::ssize(items));
  t.storeAll(kTupleItem, sizeof(PyObject*), tuple, items);
  return finishTuple(t, tuple, items);
}

Operands itemsOfTuple(Tracelet& t, const Operand& operand, int size) {
  const Val tuple = t.exact(operand, Kind::Tuple);
  t.choose(equal(lengthOf(t, tuple, Kind::Tuple), size));
  Operands items;
  for (int n = 0; n < size; ++n) {
    items.push_back(t.borrowed(itemOf(t, tuple, Kind::Tuple, t.integer(n))));
  }
  return items;
}

Plan planSubscript(Tracelet& t, Signature kinds, PyTypeObject* subclass) {
  const Kind kind = kinds[0];
  const Miss miss = subclass == nullptr ? planMissIn(t, kind) : nullptr;
  if (kind == Kind::NumpyArray || kind == Kind::MemoryView) {
    return planBufferItem(t, kinds);
  }
  if ((isSliceable(kind) || kind == Kind::ByteArray) && isIndex(kinds[1])) {
    return [=, &t] {
      const Val sequence = containerOf(t, t.operand(0), kind, subclass);
      const Val length = lengthOf(t, sequence, kind);
      const Val given = t.toInt(t.operand(1), kinds[1]);
      if (miss) {
        t.leaveIf(!below(given + length, length + length), Likelihood::Unknown, [&] { miss({}); });
      }
      const Val index = checkedIndex(t, given, length);
      if (kind == Kind::Str) {
        giveCharacter(t, sequence, index);
      } else {
        t.finish({isSequence(kind) ? t.retained(itemOf(t, sequence, kind, index))
                                   : t.newInt(byteOf(t, sequence, kind, index))});
      }
    };
  }
  if (PyObject* key = t.operand(1).constant;
      key != nullptr && PySlice_Check(key) && isSliceable(kind)) {
    return planConstantSlice(t, kind, key);
  }
  if (kind != Kind::Dict) {
    return nullptr;
  }
  return [=, &t] {
    const Val dict = containerOf(t, t.operand(0), kind, subclass);
    const Val found = findKey(t, dict, t.operand(1), kinds[1]);
    miss ? t.leaveIf(equal(found, 0), Likelihood::Unknown, [&] { miss({t.operand(1)}); })
         : t.check(!equal(found, 0));
    t.finish({t.retained(found)});
  };
}

Plan planStoreSubscript(Tracelet& t, Signature kinds, PyTypeObject* subclass) {
  if (kinds[0] == Kind::NumpyArray || kinds[0] == Kind::MemoryView) {
    return planBufferItem(t, kinds);
  }
  if (kinds[0] == Kind::ByteArray && kinds[1] == Kind::Int) {
    return [&t] {
      const Val array = t.exact(t.operand(1), Kind::ByteArray);
      const Val index = checkedIndex(t, t.toInt(t.operand(2)), t.load(kListSize, array));
      const Val byte = t.toInt(t.operand(0));
      t.check(below(byte, UINT8_MAX + 1));
      t.store(kByteArrayItem, t.load(kByteArrayStart, array) + index, byte);
      t.finish({});
    };
  }
  if (kinds[0] == Kind::List && isIndex(kinds[1])) {
    return [=, &t] {
      const Operands operands = t.operands();
      const Val list = containerOf(t, operands[1], Kind::List, subclass);
      const Val slot = listSlot(
          t, list, checkedIndex(t, t.toInt(operands[2], kinds[1]), t.load(kListSize, list)));
      const Val old = t.load(kListItem, slot);
      t.replace(list, kListItem, slot, old, operands[0]);
      t.finish({}, kDropsOldItemLast ? Operands{operands[2], operands[1], t.owned(old)}
                                     : Operands{t.owned(old), operands[2], operands[1]});
    };
  }
  if (kinds[0] != Kind::Dict) {
    return nullptr;
  }
  return [=, &t] {
    const Operands operands = t.operands();
    const Operand old =
        storeKey(t, containerOf(t, operands[1], Kind::Dict, subclass), operands[2], operands[0]);
    t.finish({}, {operands[0], old, operands[2], operands[1]});
  };
}

void translateDeleteItem(Tracelet& t) {
  const auto plan = [&](Signature kinds) -> Plan {
    if (kinds[0] != Kind::Dict) {
      return nullptr;
    }
    return [&t] {
      const Val dict = t.exact(t.operand(0), Kind::Dict);
      // The helper drops the dictionary's own key.
      t.op(Opcode::Settle);
      const Val old = answered(t, t.call(Helper::DictRemove, {dict, t.pointerOf(t.operand(1))}));
      t.finish({}, {t.owned(old), t.operand(1), t.operand(0)});
    };
  };
  Cases(t).addSignatures(plan).emit();
}

void translateContains(Tracelet& t) {
  const auto plan = [&](Kind itemKind, Kind kind, PyTypeObject* subclass) -> Plan {
    const std::function<Val()> ask = planMembership(t, itemKind, kind, subclass);
    if (!ask) {
      return nullptr;
    }
    return [=, &t] {
      const Val isAbsent = equal(ask(), 0);
      t.finish({t.ofBool(t.i().arg != 0 ? isAbsent : !isAbsent)});
    };
  };
  const auto planForClass = [&](PyTypeObject* type) {
    const Kind kind = inheritedKindOf(type, &_Py_ID(__contains__));
    return kind != Kind::Other ? plan(Kind::Other, kind, type) : planContainsMethod(t, type);
  };
  Cases(t)
      .addSignatures([&](Signature kinds) { return plan(kinds[0], kinds[1], nullptr); })
      .addClasses(planForClass)
      .emit();
}

void translateDisplay(Tracelet& t) {
  if (t.i().opcode == BUILD_LIST && t.function.bytecode.spreadsAfter(t.pc()) &&
      t.i().arg <= Spread::kMostPositional) {
    return translateSpreadTuple(t);
  }
  const Plan plan = [&] {
    const Operands items = t.operands();
    if (t.i().opcode == BUILD_TUPLE) {
      return t.finish({buildTuple(t, items)}, {});
    }
    const Val size = t.integer(std::ssize(items));
    const Val list = t.nonNull(t.call(Helper::NewList, {size}));
    t.known(kBuiltinType, list, t.addressOf(&PyList_Type));
    t.known(kListSize, list, size);
    for (int n = 0; n < std::ssize(items); ++n) {
      t.fill(kListItem, listSlot(t, list, t.integer(n)), items[n]);
    }
    t.finish({t.owned(list)}, {});
  };
  translateBy(t, t.i().arg <= kMostItems ? plan : nullptr);
}

void translateAddition(Tracelet& t) {
  translateBy(t, [&] {
    const Val container = t.pointerOf(t.operand(-t.i().arg));
    if (t.i().opcode == LIST_APPEND) {
      appendTo(t, container, t.operand(0));
      t.finish({}, {});
    } else if (t.i().opcode == SET_ADD) {
      t.check(t.call(Helper::SetAdd, {container, t.pointerOf(t.operand(0))}));
      t.finish({});
    } else {
      const Operand old = storeKey(t, container, t.operand(0), t.operand(1));
      t.finish({}, {t.operand(1), old, t.operand(0)});
    }
  });
}

void translateUnpack(Tracelet& t) {
  const auto plan = [&](PyTypeObject* type) -> Plan {
    const Kind kind = PyType_IsSubtype(type, &PyList_Type) != 0 ? Kind::List : Kind::Tuple;
    if (t.i().arg > kMostItems || PyType_IsSubtype(type, typeOf(kind)) == 0 ||
        type->tp_iter != typeOf(kind)->tp_iter) {
      return nullptr;
    }
    return [=, &t] {
      const Val sequence = t.instanceOf(t.operand(0), type);
      t.check(equal(lengthOf(t, sequence, kind), t.i().arg));
      Operands items;
      for (int n = t.i().arg; n-- > 0;) {
        items.push_back(t.retained(itemOf(t, sequence, kind, t.integer(n))));
      }
      t.finish(items);
    };
  };
  Cases(t).addClasses(plan).emit();
}

}  // namespace tierup::python
