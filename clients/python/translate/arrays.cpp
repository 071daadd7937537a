// The items of `array.array`, unboxed.
#include "clients/python/profile/arrays.h"

#include <bit>

#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

static_assert(offsetof(Array, items) == kListItems.offset);

Val checkRange(Tracelet& t, Val number, const ArrayItem& item) {
  t.check(both(atMost(t.integer(item.least), number), atMost(number, item.greatest)));
  return number;
}

void accessItem(Tracelet& t, Val array, const ArrayItem& item) {
  const bool isStore = t.i().opcode == STORE_SUBSCR;
  const bool isFloat = item.width == Width::F64;
  t.choose(equal(t.load(kArrayTypeCode, t.load(kArrayDescription, array)), item.typeCode));
  const Val index = checkedIndex(t, t.toInt(t.operand(isStore ? 2 : 1)), t.load(kListSize, array));
  const Val address = t.load(kListItems, array) + (index << item.logSize);
  const Field field{item.width, kItem};
  if (isStore) {
    t.store(field, address,
            isFloat ? t.toFloat(t.operand(0)) : checkRange(t, t.toInt(t.operand(0)), item));
    return t.finish({});
  }
  const Val number = t.load(field, address);
  t.finish({isFloat ? t.newFloat(number)
                    : t.newInt(item.width == Width::I64 ? checkRange(t, number, item) : number)});
}

}  // namespace

Plan planArrayItem(Tracelet& t, PyTypeObject* type) {
  const uint32_t seen = t.profile().results % (1U << kArrayItems.size());
  if (seen == 0) {
    return nullptr;
  }
  return [=, &t] {
    const Val array = t.instanceOf(t.operand(t.i().opcode == STORE_SUBSCR ? 1 : 0), type);
    std::vector<Tracelet::Alternative> alternatives;
    for (uint32_t rest = seen; rest != 0; rest &= rest - 1) {
      alternatives.push_back(
          {[=, &t] { accessItem(t, array, kArrayItems[std::countr_zero(rest)]); },
           1.0 / std::popcount(seen)});
    }
    t.dispatch(alternatives);
  };
}

}  // namespace tierup::python
