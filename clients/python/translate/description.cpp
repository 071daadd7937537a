#include "clients/python/translate/description.h"

#include <algorithm>
#include <bit>

#include "clients/python/runtime/allocate.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/completion.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/generic.h"
#include "clients/python/runtime/release.h"
#include "clients/python/runtime/sequences.h"
#include "clients/python/runtime/shapes.h"
#include "clients/python/runtime/spares.h"
#include "clients/python/runtime/tables.h"
#include "clients/python/runtime/unmade_exceptions.h"
#include "clients/python/runtime/unwind.h"
#include "clients/python/runtime/wide_ints.h"
#include "clients/python/translate/routines.h"

namespace tierup::python {
namespace {

using namespace memory;
using enum sdk::Role;

constexpr uint64_t kNone = 0;

constexpr tierup_type leafType(const char* name, Rep payload, Leaf leaf) {
  return {name, static_cast<uint32_t>(payload), static_cast<uint64_t>(leaf), leaf == Leaf::Owned};
}

constexpr std::array kLeafTypes{
    leafType("owned", Rep::Int, Leaf::Owned), leafType("borrowed", Rep::Int, Leaf::Borrowed),
    leafType("missing", Rep::None, Leaf::Missing), leafType("position", Rep::Int, Leaf::Position)};
static_assert(static_cast<int>(Leaf::Borrowed) == Py_TAG_REFCNT &&
              static_cast<int>(Leaf::Position) == Py_INT_TAG);

/// In the order of memory::Class.
constexpr auto kClasses = std::to_array<tierup_memory_class>({
    {"constant", true, false},
    {"constant_part", true, false},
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
    {"iterated"},
    {"scratch"},
});
static_assert(kClasses.size() == kScratch + 1);

struct Generic {
  int opcode;
  const char* name;
  Outcome (*function)(Stack, int64_t);
};

constexpr auto kGenerics = std::to_array<Generic>({
#define TIERUP_GENERIC(opcode, function) {opcode, "generic_" #opcode, generic::function},
#include "clients/python/runtime/generic.def"
#undef TIERUP_GENERIC
});

constexpr uint32_t number(Helper helper) { return static_cast<uint32_t>(helper); }

// What exits call in place of routines.

void retainValue(PyObject* object, int64_t tag) {
  if (tag == static_cast<int64_t>(Leaf::Owned)) {
    Py_INCREF(object);
  }
}

PyObject* makeIntAtExit(intptr_t pointer, int64_t number, int64_t count) {
  return pointer == TIERUP_UNMADE ? makeInt(number, count, nullptr)
                                  : reinterpret_cast<PyObject*>(pointer);
}

PyObject* makeFloatAtExit(intptr_t pointer, int64_t bits, int64_t count) {
  return pointer == TIERUP_UNMADE ? makeFloat(std::bit_cast<double>(bits), count)
                                  : reinterpret_cast<PyObject*>(pointer);
}

char* fieldAddress(char* object, int64_t offset) { return object + offset; }

PyDictKeysObject* keysOf(PyDictObject* dict) { return dict->ma_keys; }

/// Whether a class's instances are iterators.
bool isIterator(PyTypeObject* type) {
  PyObject instance{.ob_type = type};
  return PyIter_Check(&instance) != 0;
}

/// 0 if an audit hook must hear of it.
PyObject* idOf(PyObject* object) {
  noteIdOf(object);
  return runtime(&Runtime::audit_hooks).head == nullptr &&
                 interpreter(&Interpreter::audit_hooks) == nullptr
             ? object
             : nullptr;
}

int64_t compareStrings(PyObject* left, PyObject* right) { return PyUnicode_Compare(left, right); }

void addHelpers(tierup_vm* vm, tierup_code (*link)(PyThreadState*, int64_t)) {
#define TIERUP_DATA(name, text, address) \
  sdk::addHelper(vm, {text, "", '-', kPlain, kNone, kNone, address});
#define TIERUP_C(name, text, parameters, result, role, reads, writes, isCold, function) \
  sdk::addHelper(                                                                       \
      vm, {text, parameters, result, role, reads, writes, sdk::addressOf(function), isCold});
#define TIERUP_ROUTINE(name, text, parameters, result, role, reads, writes, body, twin) \
  sdk::addHelper(vm, {text, parameters, result, role, reads, writes, sdk::addressOf(twin)}, body);
#include "clients/python/translate/helpers.def"
#undef TIERUP_DATA
#undef TIERUP_C
#undef TIERUP_ROUTINE
  for (const Generic& each : kGenerics) {
    sdk::addHelper(
        vm, {each.name, "iii", 'i', kNeedsFrames, kNone, kNone, sdk::addressOf(each.function)});
  }
  for (int n = 0; n < std::ssize(generic::kBuiltinCalls); ++n) {
    const std::string name = std::string("generic_CALL_") +
                             (n < generic::kBuiltinCallCounts ? "function_" : "method_") +
                             std::to_string(n % generic::kBuiltinCallCounts);
    sdk::addHelper(vm, {name.c_str(), "iii", 'i', kNeedsFrames, kNone, kNone,
                        sdk::addressOf(generic::kBuiltinCalls[n])});
  }
}

}  // namespace

std::optional<Helper> genericHelperOf(int opcode) {
  const auto* const found = std::ranges::find(kGenerics, opcode, &Generic::opcode);
  return found != kGenerics.end()
             ? std::optional(Helper(number(Helper::FirstGeneric) + (found - kGenerics.begin())))
             : std::nullopt;
}

Helper builtinCallHelperOf(bool isMethod, int count) {
  return count < generic::kBuiltinCallCounts
             ? Helper(number(Helper::FirstGeneric) + kGenerics.size() +
                      (isMethod ? generic::kBuiltinCallCounts : 0) + count)
             : genericHelperOf(CALL).value();
}

const tierup_description kDescription{
    .name = "CPython " TIERUP_PYTHON_VERSION,
    .types = kLeafTypes.data(),
    .type_count = kLeafTypes.size(),
    .missing_type = static_cast<uint32_t>(Leaf::Missing),
    .classes = kClasses.data(),
    .class_count = kClasses.size(),
    .save_position = number(Helper::SavePosition),
    .push_frame = number(Helper::PushFrame),
    .link = number(Helper::Link),
    .interrupt_offset = offsetof(PyThreadState, eval_breaker),
    .interrupt_mask = _PY_EVAL_EVENTS_MASK,
    .counts_references = true,
    .retain = number(Helper::Retain),
    .release = number(Helper::Release),
};

void describeRuntime(tierup_vm* vm, tierup_code (*link)(PyThreadState*, int64_t)) {
  addHelpers(vm, link);
  tierup_use_pointer_slots(vm, Py_TAG_BITS, offsetof(PyObject, ob_flags), _Py_IMMORTAL_FLAGS);
  tierup_keep_inlined_frames(vm, number(Helper::PopFrame));
  tierup_limit_inlining(vm, kMostInlinedFrames);
  // In the order of BoxKind.
  for (const tierup_box& box :
       {tierup_box{TIERUP_REP_INT, number(Helper::OpenInt), number(Helper::TestInt),
                   number(Helper::MakeInt), number(Helper::MakeIntAtExit), kLeastSmallInt,
                   kGreatestSmallInt},
        tierup_box{TIERUP_REP_FLOAT, number(Helper::OpenFloat), number(Helper::TestFloat),
                   number(Helper::MakeFloat), number(Helper::MakeFloatAtExit), 1, 0}}) {
    tierup_add_box(vm, &box);
  }
  for (const Class owning : {kConstantPart, kAttribute, kCell, kEntry, kIterated}) {
    tierup_own_class(vm, owning);
  }
  tierup_releases_backwards(vm, number(Helper::NewTuple));
  tierup_releases_backwards(vm, number(Helper::NewNamedTuple));
}

}  // namespace tierup::python
