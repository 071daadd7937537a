#include "clients/python/runtime/description.h"

#include <array>
#include <cmath>

#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/drive.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/inert.h"
#include "clients/python/runtime/lookup.h"
#include "clients/python/runtime/routines.h"
#include "clients/python/runtime/step.h"

namespace tierup::python {
namespace {

using namespace memory;
using enum sdk::Role;
constexpr uint64_t kNone = 0;

constexpr tierup_type leafType(const char* name, Rep payload, Leaf leaf) {
  return {name, static_cast<uint32_t>(payload), static_cast<uint64_t>(leaf), leaf == Leaf::Object};
}

constexpr std::array kLeafTypes{
    leafType("null", Rep::None, Leaf::Null), leafType("int", Rep::Int, Leaf::Int),
    leafType("float", Rep::Float, Leaf::Float), leafType("object", Rep::Int, Leaf::Object),
    leafType("position", Rep::Int, Leaf::Position)};

/// In the order of memory::Class.
constexpr auto kClasses = std::to_array<tierup_memory_class>({
    {"constant", true, false},
    {"signal", false, true},
    {"frames"},
    {"heap"},
    {"type"},
    {"attribute"},
    {"order"},
    {"cell"},
    {"list_shape"},
    {"item"},
    {"keys"},
    {"entry"},
    {"iterator"},
    {"generator"},
});
static_assert(kClasses.size() == kGenerator + 1);

constexpr uint32_t number(Helper helper) { return static_cast<uint32_t>(helper); }

void retainValue(int64_t payload, int64_t tag) {
  static_cast<void>(Value(payload, tag).retained());
}
PyObject* reboxValue(PyObject* old, int64_t payload, int64_t tag) {
  return rebox(old, {payload, tag});
}
uintptr_t referenceBits(int64_t payload, int64_t tag) { return referenceTo({payload, tag}).bits; }

int64_t compareStrings(PyObject* left, PyObject* right) { return PyUnicode_Compare(left, right); }

/// The quotient is rounded down, and the remainder has the divisor's sign.
double divide(double x, double y, bool wantsRemainder) {
  const double rest = std::fmod(x, y);
  const bool overshoots = rest != 0 && (y < 0) != (rest < 0);
  if (wantsRemainder) {
    return rest == 0 ? std::copysign(0.0, y) : rest + (overshoots ? y : 0.0);
  }
  const double quotient = ((x - rest) / y) - (overshoots ? 1 : 0);
  if (quotient == 0) {
    return std::copysign(0.0, x / y);
  }
  const double whole = std::floor(quotient);
  return quotient - whole > 0.5 ? whole + 1 : whole;
}

double applyMath(int64_t function, double x, double y) {
  switch (static_cast<MathFunction>(function)) {
    case MathFunction::Sin:
      return std::sin(x);
    case MathFunction::Cos:
      return std::cos(x);
    case MathFunction::Exp:
      return std::exp(x);
    case MathFunction::Log:
      return std::log(x);
    case MathFunction::Power:
      return std::pow(x, y);
    default:
      return divide(x, y, static_cast<MathFunction>(function) == MathFunction::Modulo);
  }
}

}  // namespace

const tierup_description kDescription{
    .name = "CPython 3.14",
    .types = kLeafTypes.data(),
    .type_count = kLeafTypes.size(),
    .missing_type = static_cast<uint32_t>(Leaf::Null),
    .slot_size = kSlotSize,
    .payload_offset = offsetof(Value, bits),
    .tag_offset = offsetof(Value, leaf),
    .classes = kClasses.data(),
    .class_count = kClasses.size(),
    .save_position = number(Helper::SavePosition),
    .push_frame = number(Helper::PushFrame),
    .restore_frame = number(Helper::RestoreFrame),
    .link = number(Helper::Link),
    .interrupt_offset = offsetof(PyThreadState, eval_breaker),
    .interrupt_mask = _PY_EVAL_EVENTS_MASK,
    .counts_references = true,
    .retain = number(Helper::Retain),
    .release = number(Helper::Release),
};

void addHelpers(tierup_vm* vm) {
#define TIERUP_C(name, text, parameters, result, role, reads, writes, isCold, function) \
  sdk::addHelper(                                                                       \
      vm, {text, parameters, result, role, reads, writes, sdk::addressOf(function), isCold});
#define TIERUP_ROUTINE(name, text, parameters, result, role, reads, writes, body, twin) \
  sdk::addHelper(vm, {text, parameters, result, role, reads, writes, sdk::addressOf(twin)}, body);
#include "clients/python/runtime/helpers.def"
#undef TIERUP_C
#undef TIERUP_ROUTINE
}

}  // namespace tierup::python
