// Records the operands of operators and subscripts.
#include "clients/python/runtime/operators.h"

#include "clients/python/profile/arrays.h"
#include "clients/python/profile/observer.h"
#include "clients/python/runtime/tables.h"
#include "clients/python/runtime/text.h"
#include "clients/python/runtime/wide_ints.h"
#include "clients/python/vm/numpy.h"

namespace tierup::python {
namespace {

/// Whether arithmetic on these ints gives no int of 64 bits.
bool isHardArithmetic(int operation, int64_t x, int64_t y) {
  constexpr int64_t kBits = 64;
  int64_t result = 0;
  switch (operation) {
    case NB_ADD:
      return __builtin_add_overflow(x, y, &result);
    case NB_SUBTRACT:
      return __builtin_sub_overflow(x, y, &result);
    case NB_MULTIPLY:
      return __builtin_mul_overflow(x, y, &result);
    case NB_POWER:
      return y != 2 || __builtin_mul_overflow(x, x, &result);
    case NB_LSHIFT:
      return y < 0 || y >= kBits || (x << y) >> y != x;
    case NB_RSHIFT:
      return y >= kBits;
    case NB_REMAINDER:
      return y <= -int64_t{PyLong_BASE};
    default:
      return false;
  }
}

bool canInterpolate(PyObject* text, PyObject* given) {
  std::span<PyObject* const> items =
      PyTuple_CheckExact(given) ? itemsOf(given) : std::span(&given, 1);
  for (const Style style : parseTemplate(text)) {
    if (style.source != Style::kLiteral) {
      if (items.empty() || !isWritable(items[0], style.source)) {
        return false;
      }
      items = items.subspan(1);
    }
  }
  return items.empty();
}

/// Null unless the container is a buffer, and this key gives an item that native code knows.
const ArrayItem* itemOfBuffer(PyObject* container, Kind kind, PyObject* key) {
  const bool hasIndex = isIndex(kindOf(key));
  if (kind == Kind::MemoryView) {
    const auto* view = as<PyMemoryViewObject>(container);
    const bool isPlain = hasIndex && (view->flags & _Py_MEMORYVIEW_RELEASED) == 0 &&
                         view->view.ndim == 1 && std::string_view(view->view.format).size() == 1;
    return isPlain ? itemWithCode(*view->view.format) : nullptr;
  }
  if (kind != Kind::NumpyArray) {
    return kindOf(key) == Kind::Int ? itemWithCode(*as<Array>(container)->typeCode) : nullptr;
  }
  const auto* array = as<NumpyArray>(container);
  const bool hasPair =
      PyTuple_CheckExact(key) && Py_SIZE(key) == 2 &&
      std::ranges::all_of(itemsOf(key), [](PyObject* each) { return kindOf(each) == Kind::Int; });
  const Kind scalar = kindOfInstances(array->description->scalarType);
  return isNumpyNumber(scalar) &&
                 (array->dimensions == 1 ? hasIndex : array->dimensions == 2 && hasPair)
             ? &itemOfScalar(scalar)
             : nullptr;
}

class OperatorRecorder : public Observer {
 public:
  explicit OperatorRecorder(const Observer& observer)
      : Observer(observer),
        isStore_(i_.opcode == STORE_SUBSCR),
        left_(operand(isStore_ ? 1 : 0)),
        right_(operand(isStore_ ? 2 : 1)),
        leftKind_(kindOf(left_)),
        rightKind_(kindOf(right_)) {}

  void record() const {
    const bool isBuffer = leftKind_ == Kind::NumpyArray || leftKind_ == Kind::MemoryView;
    recordSignature(std::array{left_, right_, isStore_ && isBuffer ? operand(0) : nullptr});
    const bool isSubscript = isStore_ || (i_.opcode == BINARY_OP && i_.arg == NB_SUBSCR);
    if (isSubscript) {
      isBuffer || isArrayClass(Py_TYPE(left_)) ? recordBufferItem() : recordSubscript();
    } else if (i_.opcode == BINARY_OP) {
      recordArithmetic(i_.arg % NB_INPLACE_ADD);
    } else if ((i_.arg >> 5) == Py_EQ || (i_.arg >> 5) == Py_NE) {
      const auto isNumeric = [](Kind kind) { return isNumber(kind) || isNumpyNumber(kind); };
      seeIf(!(isNumeric(leftKind_) && isNumeric(rightKind_)) &&
                plainEquals(left_, right_, 0) == kCannot,
            kSeenHardCase);
    }
    recordOwnMethod(isSubscript);
  }

 private:
  void recordBufferItem() const {
    const ArrayItem* item = itemOfBuffer(left_, leftKind_, right_);
    const bool isPlain =
        item != nullptr &&
        (!isStore_ || isStorable(*item, kindOf(operand(0)), leftKind_ == Kind::NumpyArray));
    seeIf(!isPlain, kSeenHardCase);
    if (isPlain) {
      seeResult(item - kArrayItems.begin());
      const auto indices = rightKind_ == Kind::Tuple ? itemsOf(right_) : std::span(&right_, 1);
      std::ranges::for_each(indices, [&](PyObject* each) { recordIndex(each); });
    }
  }

  void recordIndex(PyObject* key) const {
    const Kind kind = kindOf(key);
    // It is not worth reading one of numpy's.
    seeIf(kind == Kind::Int ? intOf(key) < 0 : isIndex(kind), kSeenNegative);
  }

  void recordSubscript() const {
    recordIndex(right_);
    const int64_t index = exactIntOf(right_);
    if (PyDict_Check(left_)) {
      const int64_t found = dictGet(left_, right_);
      seeIf(found == kCannot ||
                (isStore_ ? isWatched(left_) || as<PyDictObject>(left_)->ma_values != nullptr
                          : found == 0),
            kSeenHardCase);
      if (isStore_) {
        recordStore(operand(0), found > 0 ? reinterpret_cast<PyObject*>(found) : nullptr);
      }
    } else if (PyList_Check(left_) && isStore_) {
      const bool isInside = index >= 0 && index < Py_SIZE(left_);
      recordStore(operand(0), isInside ? PyList_GET_ITEM(left_, index) : nullptr);
    } else if (leftKind_ == Kind::Str) {
      seeIf(!PyUnicode_IS_COMPACT_ASCII(left_), kSeenHardCase);
    }
    if ((PyList_Check(left_) || PyTuple_Check(left_)) && index == kNoInt) {
      seeIf(leftKind_ == Kind::Other, kSeenHardCase);
    }
  }

  void recordArithmetic(int operation) const {
    if (leftKind_ == Kind::Str && operation == NB_REMAINDER) {
      return seeIf(!canInterpolate(left_, right_), kSeenComputed);
    }
    // Any of these rules out the translation that takes all as wide.
    const bool areInts = PyLong_CheckExact(left_) && PyLong_CheckExact(right_);
    seeIf(!areInts || _PyLong_IsNegative(as<PyLongObject>(left_)) ||
              _PyLong_IsNegative(as<PyLongObject>(right_)),
          kSeenNegative);
    const bool areNarrow = leftKind_ == Kind::Int && rightKind_ == Kind::Int;
    seeIf(areNarrow && operation == NB_REMAINDER && intOf(right_) >= PyLong_BASE, kSeenWideDivisor);
    if (areInts && (!areNarrow || isHardArithmetic(operation, intOf(left_), intOf(right_)))) {
      const std::optional<Wide> result = operateOnWideInts(left_, right_, operation);
      const bool isWide = result || (operation == NB_REMAINDER && highHalfOf(left_) == 0);
      seeIf(true, isWide ? kSeenWide : kSeenHardCase);
      seeIf(result > INT64_MAX, kSeenWideResult);
    }
    seeIf((profile_.flags & kSeenWide) != 0 && (profile_.flags & kSeenNegative) != 0,
          kSeenHardCase);
  }

  void recordOwnMethod(bool isSubscript) const {
    if (leftKind_ != Kind::Other) {
      const bool mayBeReflected = i_.opcode == BINARY_OP && !isSubscript && isNumber(leftKind_) &&
                                  rightKind_ == Kind::Other;
      if (mayBeReflected &&
          (reflectedNameOf(i_) == nullptr || !recordMethod(right_, reflectedNameOf(i_)))) {
        observeOther();
      }
      return;
    }
    // An operator's method is called natively only if the right side has none that could go first.
    if (isSubscript || Py_TYPE(right_) == Py_TYPE(left_) || rightKind_ == Kind::Int ||
        rightKind_ == Kind::Float || (i_.opcode == COMPARE_OP && rightKind_ != Kind::Other)) {
      recordClass(Py_TYPE(left_), Target::kInstance);
      PyObject* name = methodNameOf(i_, false);
      recordCallee(name != nullptr ? _PyType_Lookup(Py_TYPE(left_), name) : nullptr);
    } else {
      observeOther();
    }
  }

  bool isStore_;
  PyObject* left_;
  PyObject* right_;
  Kind leftKind_;
  Kind rightKind_;
};

}  // namespace

void recordOperator(const Observer& observer) { OperatorRecorder(observer).record(); }

}  // namespace tierup::python
