// The items of `array.array`, `memoryview` and numpy's arrays, unboxed.
#include "clients/python/profile/arrays.h"

#include <bit>

#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

static_assert(offsetof(Array, items) == kListItems.offset);

bool isStore(const Tracelet& t) { return t.i().opcode == STORE_SUBSCR; }
Operand containerOf(Tracelet& t) { return t.operand(isStore(t) ? 1 : 0); }
Operand keyOf(Tracelet& t) { return t.operand(isStore(t) ? 2 : 1); }

/// `stored` is Other for a value of the item's own sort, in Python's terms.
void access(Tracelet& t, Val address, const ArrayItem& item, Kind stored, bool isNumpy) {
  const bool isFloat = item.width == Width::F64;
  const Field field{item.width, kItem};
  if (isStore(t)) {
    const Kind own = isFloat ? Kind::Float : Kind::Int;
    const Kind kind = stored != Kind::Other ? stored : own;
    t.store(
        field, address,
        isFloat ? t.toFloat(t.operand(0), kind) : checkRange(t, t.toInt(t.operand(0), kind), item));
    return t.finish({});
  }
  const Val number = t.load(field, address);
  if (isNumpy) {
    return t.finish({newScalar(t, item.scalar, number)});
  }
  t.finish({isFloat ? t.newFloat(number)
                    : t.newInt(item.width == Width::I64 ? checkRange(t, number, item) : number)});
}

/// Tries each sort of item that was seen, and that `emit` is for.
Plan planEach(Tracelet& t, const std::function<bool(const ArrayItem&)>& isWanted,
              const std::function<void(const ArrayItem&)>& emit) {
  std::vector<Tracelet::Alternative> alternatives;
  const uint32_t seen = t.profile().results % (1U << kArrayItems.size());
  for (uint32_t rest = seen; rest != 0; rest &= rest - 1) {
    if (const ArrayItem& item = kArrayItems[std::countr_zero(rest)]; isWanted(item)) {
      alternatives.push_back({[emit, &item] { emit(item); }, 1.0 / std::popcount(seen)});
    }
  }
  return alternatives.empty() ? nullptr : Plan([=, &t] { t.dispatch(alternatives); });
}

/// From the start of the items, by the shape and the strides.
Val offsetOf(Tracelet& t, Val shape, Val strides, const std::vector<Val>& indices) {
  Val offset = t.integer(0);
  for (int64_t n = 0; n < std::ssize(indices); ++n) {
    const Field extent = shifted(kExtent, n << kPointerShift);
    offset =
        offset + (checkedIndex(t, indices[n], t.load(extent, shape)) * t.load(extent, strides));
  }
  return offset;
}

void accessView(Tracelet& t, const ArrayItem& item, Kind keyKind) {
  const Val view = t.exact(containerOf(t), Kind::MemoryView);
  t.check(!hasBits(t.load(kViewFlags, view), _Py_MEMORYVIEW_RELEASED | _Py_MEMORYVIEW_PIL));
  const Val format = t.load(kViewFormat, view);
  t.choose(equal(t.load(kViewFormatLetter, format), item.typeCode));
  t.check(both(equal(t.load(shifted(kViewFormatLetter, 1), format), 0),
               equal(t.load(kViewDimensions, view), 1)));
  if (isStore(t)) {
    t.check(equal(t.load(kViewIsReadOnly, view), 0));
  }
  const Val offset = offsetOf(t, t.load(kViewShape, view), t.load(kViewStrides, view),
                              {t.toInt(keyOf(t), keyKind)});
  access(t, t.load(kViewStart, view) + offset, item, Kind::Other, false);
}

void accessNumpy(Tracelet& t, const ArrayItem& item, Signature kinds) {
  const Val array = t.exact(containerOf(t), Kind::NumpyArray);
  const Val description = t.load(kNumpyDescription, array);
  t.choose(equal(t.load(kNumpyScalarType, description), t.addressOf(typeOf(item.scalar))));
  t.check(!equal(t.load(kNumpyByteOrder, description), '>'));
  std::vector<Val> indices;
  for (const Operand& each :
       kinds[1] == Kind::Tuple ? itemsOfTuple(t, keyOf(t), 2) : Operands{keyOf(t)}) {
    indices.push_back(t.toInt(each, kinds[1] == Kind::Tuple ? Kind::Int : kinds[1]));
  }
  t.check(equal(t.load(kNumpyDimensions, array), std::ssize(indices)));
  if (isStore(t)) {
    t.check(
        equal(t.load(kNumpyFlags, array) & (NumpyArray::kIsWritable | NumpyArray::kWarnsOnWrite),
              NumpyArray::kIsWritable));
  }
  const Val offset = offsetOf(t, t.load(kNumpyShape, array), t.load(kNumpyStrides, array), indices);
  access(t, t.load(kNumpyData, array) + offset, item, kinds[2], true);
}

}  // namespace

Val checkRange(Tracelet& t, Val number, const ArrayItem& item) {
  t.check(both(atMost(t.integer(item.least), number), atMost(number, item.greatest)));
  return number;
}

Plan planArrayItem(Tracelet& t, PyTypeObject* type) {
  const auto emit = [=, &t](const ArrayItem& item) {
    const Val array = t.instanceOf(containerOf(t), type);
    t.choose(equal(t.load(kArrayTypeCode, t.load(kArrayDescription, array)), item.typeCode));
    const Val index = checkedIndex(t, t.toInt(keyOf(t)), t.load(kListSize, array));
    access(t, t.load(kListItems, array) + (index << item.logSize), item, Kind::Other, false);
  };
  return planEach(t, [](const ArrayItem& item) { return item.typeCode != '\0'; }, emit);
}

Plan planBufferItem(Tracelet& t, Signature kinds) {
  const bool isNumpy = kinds[0] == Kind::NumpyArray;
  const auto isWanted = [&](const ArrayItem& item) {
    return (isNumpy ? item.scalar != Kind::Other : item.typeCode != '\0') &&
           (isIndex(kinds[1]) || (isNumpy && kinds[1] == Kind::Tuple)) &&
           (!isStore(t) || isStorable(item, kinds[2], isNumpy));
  };
  return planEach(t, isWanted, [=, &t](const ArrayItem& item) {
    isNumpy ? accessNumpy(t, item, kinds) : accessView(t, item, kinds[1]);
  });
}

}  // namespace tierup::python
