// Subscripts, membership, slices, displays and unpacking.
#include "clients/python/runtime/containers.h"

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
      return t.load(kListSize, object);
    case Kind::Dict:
      return t.load(kDictSize, object);
    case Kind::Set:
      return t.load(kSetSize, object);
    default:
      return t.load(kFixedSize, object);
  }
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

void appendTo(Tracelet& t, Val list, const Operand& value) {
  const Val size = t.load(kListSize, list);
  t.when(!less(size, t.load(kListCapacity, list)), Likelihood::Rare,
         [&] { t.check(t.call(Helper::GrowList, {list})); });
  replaceReference(t, kListItem, listSlot(t, list, size), t.integer(0), true, value);
  t.store(kListSize, list, size + 1);
}

Plan planSubscript(Tracelet& t, Signature signature) {
  const Kind kind = signature[0];
  const bool isIndexed = isSequence(kind) || kind == Kind::Str || kind == Kind::Bytes;
  if (isIndexed && signature[1] == Kind::Int) {
    return [=, &t] {
      const Val sequence = t.exact(t.operand(0), kind);
      const Val index = checkedIndex(t, t.toInt(t.operand(1)), lengthOf(t, sequence, kind));
      if (kind == Kind::Bytes) {
        t.finish({t.ofInt(t.load(kByte, sequence + index))});
      } else {
        t.finish({kind == Kind::Str ? characterOf(t, sequence, index)
                                    : t.retained(t.ofObject(itemOf(t, sequence, kind, index)))});
      }
    };
  }
  if (kind != Kind::Dict || t.saw(kSeenOutside)) {
    return nullptr;
  }
  return [&t] {
    const Val found =
        t.call(Helper::DictGet, {t.exact(t.operand(0), Kind::Dict), t.operand(1).value});
    t.check(less(t.integer(0), found));
    t.finish({t.retained(t.ofObject(found))});
  };
}

Plan planStoreSubscript(Tracelet& t, Signature signature) {
  if (signature[0] == Kind::List && signature[1] == Kind::Int) {
    return [&t] {
      const std::vector<Operand> operands = t.operands();
      const Val list = t.exact(operands[1], Kind::List);
      const Val slot =
          listSlot(t, list, checkedIndex(t, t.toInt(operands[2]), t.load(kListSize, list)));
      const Operand old =
          replaceReference(t, kListItem, slot, t.load(kListItem, slot), false, operands[0]);
      t.finish({}, {old, operands[2], operands[1]});
    };
  }
  if (signature[0] != Kind::Dict || t.saw(kSeenOutside)) {
    return nullptr;
  }
  return [&t] {
    const std::vector<Operand> operands = t.operands();
    const Val old = answered(t, t.call(Helper::DictSet, {t.exact(operands[1], Kind::Dict),
                                                         operands[2].value, operands[0].value}));
    t.finish({}, {t.ofObjectOrNull(old), operands[2], operands[1]});
  };
}

bool translateContains(Tracelet& t) {
  if (t.saw(kSeenOutside)) {
    return false;
  }
  const Val answer =
      answered(t, t.call(Helper::Contains, {t.toObject(t.operand(1)), t.operand(0).value}));
  t.finish({t.ofBool(!equal(answer, t.i().arg))});
  return true;
}

bool translateSlice(Tracelet& t) {
  return dispatchOnSignatures(t, false, [&](Signature kinds) -> Plan {
    const auto isBound = [](Kind kind) { return kind == Kind::Int || kind == Kind::None; };
    if ((!isSequence(kinds[0]) && kinds[0] != Kind::Str) || !isBound(kinds[1]) ||
        !isBound(kinds[2])) {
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
      const Val slice =
          t.made(t.call(Helper::Slice, {t.exact(t.operand(0), kinds[0]), bound(1), bound(2)}));
      t.known(kBuiltinType, slice, t.addressOf(typeOf(kinds[0])));
      t.finish({t.ofObject(slice)});
    };
  });
}

bool translateBuild(Tracelet& t) {
  const int count = t.i().arg;
  const bool isTuple = t.i().opcode == BUILD_TUPLE;
  if (count > kMostItems) {
    return false;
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

bool translateUnpack(Tracelet& t) {
  const int count = t.i().arg;
  return count <= kMostItems &&
         dispatchOnSignatures(t, t.saw(kSeenRaise), [&](Signature kinds) -> Plan {
           if (!isSequence(kinds[0])) {
             return nullptr;
           }
           return [=, &t] {
             const Val sequence = t.exact(t.operand(0), kinds[0]);
             t.check(equal(lengthOf(t, sequence, kinds[0]), count));
             std::vector<Operand> items;
             for (int n = count; n-- > 0;) {
               items.push_back(t.retained(t.ofObject(itemOf(t, sequence, kinds[0], t.integer(n)))));
             }
             t.finish(items);
           };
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
  } else {
    t.check(t.call(Helper::SetAdd, {container, t.operand(0).value}));
    t.finish({});
  }
  return true;
}

}  // namespace tierup::python
