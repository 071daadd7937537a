// Subscripts, membership, slices, displays and unpacking.
#include "clients/python/runtime/containers.h"

#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/objects.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

/// Longer displays and unpackings are left to the executor.
constexpr int kMostItems = 16;

bool isSequence(Kind kind) { return kind == Kind::List || kind == Kind::Tuple; }

Val checkedIndex(Tracelet& t, Val index, Val length) {
  if (t.saw(kSeenNegative)) {
    index = t.select(less(index, 0), index + length, index);
  }
  t.check(below(index, length));
  return index;
}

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

Plan planUnpack(Tracelet& t, Kind kind, PyTypeObject* subclass) {
  return [=, &t] {
    const Val sequence = containerOf(t, t.operand(0), kind, subclass);
    t.check(equal(lengthOf(t, sequence, kind), t.i().arg));
    std::vector<Operand> items;
    for (int n = t.i().arg; n-- > 0;) {
      items.push_back(t.retained(t.ofObject(itemOf(t, sequence, kind, t.integer(n)))));
    }
    t.finish(items);
  };
}

void giveSlice(Tracelet& t, Kind kind, Val start, Val stop) {
  const Val slice = t.made(t.call(Helper::Slice, {t.exact(t.operand(0), kind), start, stop}));
  t.known(kBuiltinType, slice, t.addressOf(typeOf(kind)));
  t.finish({t.ofObject(slice)});
}

Plan planConstantSlice(Tracelet& t, Kind kind, const PySliceObject* slice) {
  const auto isBound = [](PyObject* bound) {
    return bound == Py_None || intOf(Value::of(bound)) != kNoInt;
  };
  if (slice->step != Py_None || !isBound(slice->start) || !isBound(slice->stop)) {
    return nullptr;
  }
  return [=, &t] {
    giveSlice(t, kind, t.integer(intOf(Value::of(slice->start))),
              t.integer(intOf(Value::of(slice->stop))));
  };
}

/// Does an `in` whose right side is a constant string, if its left side is an ASCII character.
void testCharacter(Tracelet& t, PyObject* text) {
  std::array<uint64_t, 2> members{};
  for (Py_ssize_t n = 0; n < PyUnicode_GET_LENGTH(text); ++n) {
    if (const Py_UCS4 code = PyUnicode_READ_CHAR(text, n); code < 128) {
      members[code / 64] |= uint64_t{1} << (code % 64);
    }
  }
  const Val string = t.exact(t.operand(0), Kind::Str);
  t.leaveIf(isAsciiCharacter(t, string), Likelihood::Usual, [&] {
    const Val code = t.load(kAsciiCharacter, string);
    const Val word = t.select(less(code, 64), t.integer(Emitter::raw(members[0])),
                              t.integer(Emitter::raw(members[1])));
    t.finish({t.ofBool(!equal((word >> code) & 1, t.i().arg))});
    t.goTo(t.pc() + 1);
  });
  t.at({t.pc()});
}

Operand characterOf(Tracelet& t, Val string, Val index) {
  const Variable character = t.newVariable(Rep::Int);
  const Label done = t.newLabel();
  t.when(equal(t.load(kStringState, string) & kCompactAsciiBits, kCompactAsciiBits),
         Likelihood::Usual, [&] {
           t.write(character, itemOf(t, string, Kind::Str, index));
           t.retained(t.ofObject(t.read(character)));
           t.jump(done);
         });
  t.write(character, t.made(t.call(Helper::CharacterAt, {string, index})));
  t.place(done);
  t.known(kBuiltinType, t.read(character), t.addressOf(&PyUnicode_Type));
  return t.ofObject(t.read(character));
}

}  // namespace

bool hasLength(Kind kind) { return kind >= Kind::Str && kind <= Kind::Bytes; }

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
      return t.load(kSetSize, object);
    default:
      return t.load(kFixedSize, object);
  }
}

Val isAsciiCharacter(Tracelet& t, Val string) {
  return both(equal(t.load(kStringLength, string), 1),
              equal(t.load(kStringState, string) & kCompactAsciiBits, kCompactAsciiBits));
}

Val asciiString(Tracelet& t, Val code) {
  auto& strings = _Py_SINGLETON(strings).ascii;
  return t.addressOf(&strings[0]) + (code * sizeof(strings[0]));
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
  replaceReference(t, kListItem, listSlot(t, list, size), t.integer(0), true, value);
  t.store(kListSize, list, size + 1);
}

Plan planSubscript(Tracelet& t, Signature signature, PyTypeObject* subclass) {
  const Kind kind = signature[0];
  const bool isIndexed =
      isSequence(kind) || kind == Kind::Str || kind == Kind::Bytes || kind == Kind::ByteArray;
  if (isIndexed && signature[1] == Kind::Int) {
    return [=, &t] {
      const Val sequence = containerOf(t, t.operand(0), kind, subclass);
      const Val index = checkedIndex(t, t.toInt(t.operand(1)), lengthOf(t, sequence, kind));
      if (kind == Kind::Bytes || kind == Kind::ByteArray) {
        t.finish({t.ofInt(byteOf(t, sequence, kind, index))});
      } else {
        t.finish({kind == Kind::Str ? characterOf(t, sequence, index)
                                    : t.retained(t.ofObject(itemOf(t, sequence, kind, index)))});
      }
    };
  }
  if (PyObject* key = t.operand(1).constant;
      key != nullptr && PySlice_Check(key) && isSliceable(kind)) {
    return planConstantSlice(t, kind, as<PySliceObject>(key));
  }
  if (kind != Kind::Dict) {
    return nullptr;
  }
  return [=, &t] {
    const bool mayAdd = subclass != nullptr && isDefaultDict(subclass);
    const Val found = t.call(mayAdd ? Helper::DictGetOrAdd : Helper::DictGet,
                             {containerOf(t, t.operand(0), kind, subclass), t.operand(1).value});
    t.check(less(t.integer(0), found));
    t.finish({t.retained(t.ofObject(found))});
  };
}

Plan planStoreSubscript(Tracelet& t, Signature signature, PyTypeObject* subclass) {
  if (signature[0] == Kind::ByteArray && signature[1] == Kind::Int) {
    return [&t] {
      const Val array = t.exact(t.operand(1), Kind::ByteArray);
      const Val index = checkedIndex(t, t.toInt(t.operand(2)), t.load(kListSize, array));
      const Val byte = t.toInt(t.operand(0));
      t.check(below(byte, UINT8_MAX + 1));
      t.store(kByteArrayItem, t.load(kByteArrayStart, array) + index, byte);
      t.finish({});
    };
  }
  if (signature[0] == Kind::List && signature[1] == Kind::Int) {
    return [=, &t] {
      const std::vector<Operand> operands = t.operands();
      const Val list = containerOf(t, operands[1], Kind::List, subclass);
      const Val slot =
          listSlot(t, list, checkedIndex(t, t.toInt(operands[2]), t.load(kListSize, list)));
      const Operand old =
          replaceReference(t, kListItem, slot, t.load(kListItem, slot), false, operands[0]);
      t.finish({}, {operands[2], operands[1], old});
    };
  }
  if (signature[0] != Kind::Dict) {
    return nullptr;
  }
  return [=, &t] {
    const std::vector<Operand> operands = t.operands();
    const Val old =
        answered(t, t.call(Helper::DictSet, {containerOf(t, operands[1], Kind::Dict, subclass),
                                             operands[2].value, operands[0].value}));
    t.finish({}, {t.ofObjectOrNull(old), operands[2], operands[1]});
  };
}

bool translateContains(Tracelet& t) {
  if (t.saw(kSeenOutside)) {
    return false;
  }
  if (PyObject* text = t.operand(1).constant; text != nullptr && PyUnicode_CheckExact(text)) {
    testCharacter(t, text);
  }
  const Val answer =
      answered(t, t.call(Helper::Contains, {t.toObject(t.operand(1)), t.operand(0).value}));
  t.finish({t.ofBool(!equal(answer, t.i().arg))});
  return true;
}

bool translateSlice(Tracelet& t) {
  return dispatchOnSignatures(t, false, [&](Signature kinds) -> Plan {
    const auto isBound = [](Kind kind) { return kind == Kind::Int || kind == Kind::None; };
    if (!isSliceable(kinds[0]) || !isBound(kinds[1]) || !isBound(kinds[2])) {
      return nullptr;
    }
    return [=, &t] {
      const auto bound = [&](int n) {
        if (kinds[n] == Kind::None) {
          t.choose(t.is(t.operand(n), Py_None));
          return t.integer(kNoInt);
        }
        const Val number = t.toInt(t.operand(n));
        t.check(!equal(number, kNoInt));
        return number;
      };
      const Val start = bound(1);
      giveSlice(t, kinds[0], start, bound(2));
    };
  });
}

bool translateBuild(Tracelet& t) {
  const int count = t.i().arg;
  const bool isTuple = t.i().opcode == BUILD_TUPLE;
  if (count > (t.i().opcode == BUILD_MAP ? 0 : kMostItems)) {
    return false;
  }
  if (t.i().opcode == BUILD_MAP || t.i().opcode == BUILD_STRING) {
    const Val made = t.i().opcode == BUILD_MAP
                         ? t.call(Helper::NewDict, {})
                         : t.call(Helper::JoinStrings, {t.spill(t.operands()), t.integer(count)});
    t.finish({t.ofObject(t.made(made))});
    return true;
  }
  if (t.canFuse(UNPACK_SEQUENCE, count)) {
    t.fuse();
    t.finish(Tracelet::reversed(t.operands()), {});
    return true;
  }
  if (isTuple) {
    returnItemsIfInlined(t);
  }
  const Val made = t.made(t.call(isTuple ? Helper::NewTuple : Helper::NewList,
                                 {t.spill(t.operands()), t.integer(count)}));
  t.known(kBuiltinType, made, t.addressOf(isTuple ? &PyTuple_Type : &PyList_Type));
  t.known(isTuple ? kFixedSize : kListSize, made, t.integer(count));
  t.finish({t.ofObject(made)}, {});
  return true;
}

bool translateIntrinsic(Tracelet& t) {
  if (t.i().arg != INTRINSIC_LIST_TO_TUPLE) {
    return false;
  }
  const Val tuple = t.made(t.call(Helper::TupleOf, {t.toObject(t.operand(0))}));
  t.known(kBuiltinType, tuple, t.addressOf(&PyTuple_Type));
  t.finish({t.ofObject(tuple)});
  return true;
}

bool translateFormat(Tracelet& t) {
  return dispatchOnSignatures(t, false, [&](Signature kinds) -> Plan {
    if (kinds[0] == Kind::Str) {
      return [&t] { t.exact(t.operand(0), Kind::Str); };
    }
    if (kinds[0] != Kind::Int) {
      return nullptr;
    }
    return
        [&t] { t.finish({t.ofObject(t.made(t.call(Helper::Decimal, {t.toInt(t.operand(0))})))}); };
  });
}

bool translateUnpack(Tracelet& t) {
  tierup_distribution seen = t.profile().targets;
  seen.other = std::max<uint16_t>(seen.other, t.saw(kSeenRaise) ? 1 : 0);
  return t.i().arg <= kMostItems && dispatchOnTargets(t, seen, [&](Target target) -> Plan {
           PyTypeObject* type = jit().classes().find(target.id);
           if (type == &PyList_Type) {
             return planUnpack(t, Kind::List, nullptr);
           }
           const bool isTuple = (type->tp_flags & Py_TPFLAGS_TUPLE_SUBCLASS) != 0;
           return isTuple && type->tp_iter == PyTuple_Type.tp_iter
                      ? planUnpack(t, Kind::Tuple, type)
                      : nullptr;
         });
}

bool translateAdd(Tracelet& t) {
  if (t.saw(kSeenOutside)) {
    return false;
  }
  const Val container = t.unbox(t.operand(-t.i().arg).value);
  if (t.i().opcode == LIST_APPEND) {
    appendTo(t, container, t.operand(0));
    t.finish({}, {});
  } else if (t.i().opcode == LIST_EXTEND) {
    t.check(t.call(Helper::ExtendList, {container, t.toObject(t.operand(0))}));
    t.finish({});
  } else if (t.i().opcode == MAP_ADD) {
    const Val old =
        answered(t, t.call(Helper::DictSet, {container, t.operand(0).value, t.operand(1).value}));
    t.finish({}, {t.ofObjectOrNull(old), t.operand(0)});
  } else {
    t.check(t.call(Helper::SetAdd, {container, t.operand(0).value}));
    t.finish({});
  }
  return true;
}

}  // namespace tierup::python
