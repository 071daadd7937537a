#include <algorithm>
#include <array>
#include <set>
#include <string>

#include "regions/limits.h"
#include "regions/validate/body.h"
#include "regions/validate/errors.h"
#include "regions/validate/layout.h"
#include "regions/validate/model.h"

namespace tierup {
namespace {

bool isDigit(char letter) { return letter >= '0' && letter <= '9'; }

void requireWord(std::string_view field, std::string_view text, std::string_view punctuation) {
  requireAtMost(field, text.size(), limits::kNameBytes);
  const auto isAllowed = [&](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           isDigit(letter) || punctuation.find(letter) != std::string_view::npos;
  };
  require(!text.empty() && std::ranges::all_of(text, isAllowed),
          "{}: {:?} is not one or more letters, digits and `{}`", field, text, punctuation);
}

template <typename Item>
void checkNames(std::string_view field, const std::vector<Item>& items, size_t limit) {
  requireAtMost(field, items.size(), limit);
  std::set<std::string_view> seen;
  withinEach(field, items, [&](const Item& item, size_t /*position*/) {
    requireWord("name", item.name, "_");
    require(!isDigit(item.name[0]), "name: `{}` starts with a digit", item.name);
    require(seen.insert(item.name).second, "name: `{}` is used twice", item.name);
  });
}

void requireSingleton(const Vm& vm, std::string_view field, uint32_t type) {
  require(type < vm.types.size(), "{}: there is no leaf type {}", field, type);
  require(vm.types[type].payload == Rep::None, "{}: `{}` has a payload", field,
          vm.types[type].name);
}

void checkTypes(const Vm& vm) {
  checkNames("types", vm.types, limits::kSetMembers);
  std::set<uint64_t> tags;
  withinEach("types", vm.types, [&](const LeafType& type, size_t /*position*/) {
    require(type.name != "any" && type.name != "never", "name: `{}` names a type set", type.name);
    require(type.payload <= Rep::Float, "payload: it is not REP_NONE, REP_INT or REP_FLOAT");
    require(type.tag <= UINT8_MAX, "tag: {} does not fit in a byte", type.tag);
    require(tags.insert(type.tag).second, "tag: {} is used twice", type.tag);
    require(!type.isReference || type.payload == Rep::Int,
            "is_reference: the payload is not REP_INT");
  });
  requireSingleton(vm, "missing_type", vm.missingType);
}

bool takesIntegers(const Helper& helper) {
  return std::ranges::all_of(helper.parameters, [](Rep rep) { return rep == Rep::Int; });
}

void checkRole(const Vm& vm, const Helper& helper) {
  if (helper.role == HelperRole::Allocates || helper.role == HelperRole::Projects) {
    require(takesIntegers(helper), "parameters: a helper of this role takes only integers");
    require(helper.result == Rep::Int, "result: a helper of this role returns an address");
  }
  if (helper.role == HelperRole::Projects) {
    require(!helper.parameters.empty(), "parameters: ROLE_PROJECTS takes an object");
    require(helper.writes == 0, "writes: ROLE_PROJECTS writes nothing");
  }
  if (helper.role == HelperRole::Barrier) {
    require(helper.parameters == std::vector{Rep::Int, Rep::Value},
            "parameters: ROLE_BARRIER takes REP_INT and REP_VALUE");
    require(helper.result == Rep::None, "result: ROLE_BARRIER has none");
  }
  if (helper.freshPart) {
    require(helper.role == HelperRole::Projects, "fresh_part: the helper is not ROLE_PROJECTS");
    requireSingleton(vm, "fresh_part", *helper.freshPart);
  }
}

bool areClasses(const Vm& vm, ClassSet set) {
  return vm.classes.size() == limits::kSetMembers || (set >> vm.classes.size()) == 0;
}

void checkSignature(const Vm& vm, const Helper& helper) {
  requireAtMost("parameters", helper.parameters.size(), limits::kParameters);
  require(std::ranges::count(helper.parameters, Rep::None) == 0, "parameters: one is REP_NONE");
  require(helper.result != Rep::Value || !helper.body.empty(),
          "result: only a routine returns REP_VALUE");
  require(areClasses(vm, helper.reads), "reads: a bit is no memory class");
  require(areClasses(vm, helper.writes), "writes: a bit is no memory class");
  checkRole(vm, helper);
}

/// A routine is compiled in place of each call, so calls between routines multiply its size.
void checkRoutines(Vm& vm) {
  std::vector<size_t> sizes(vm.helpers.size());
  std::vector<size_t> depths(vm.helpers.size());
  withinEach("helpers", vm.helpers, [&](Helper& helper, size_t position) {
    if (helper.body.empty()) {
      return;
    }
    PackedBody body(encodeBody(helper.body), std::nullopt);
    validateBody(vm, {.helper = static_cast<uint32_t>(position)}, body);
    helper.body = body.unpack();
    sizes[position] = body.size();
    for (const Op& op : helper.body) {
      if (op.opcode == Opcode::Call) {
        const auto callee = imm::helper(op);
        sizes[position] += sizes[callee];
        depths[position] = std::max(depths[position], depths[callee]);
      }
    }
    requireAtMost("body: ops, with those of the routines it calls", sizes[position],
                  limits::kRoutineOps);
    requireAtMost("body: levels of routines", ++depths[position], limits::kRoutineDepth);
  });
}

const Helper& findHelper(const Vm& vm, std::string_view field, uint32_t index) {
  require(index < vm.helpers.size(), "{}: there is no helper {}", field, index);
  return vm.helpers[index];
}

std::string_view describeResult(Rep rep) {
  constexpr std::array kWords{"nothing", "an integer", "a double", "a boolean", "a value"};
  return kWords[static_cast<size_t>(rep)];
}

void requireSignature(std::string_view field, const Helper& helper, size_t parameters, Rep result,
                      HelperRole role) {
  require(helper.parameters.size() == parameters && takesIntegers(helper),
          "{}: `{}` must take {} integers", field, helper.name, parameters);
  require(helper.result == result, "{}: `{}` must return {}", field, helper.name,
          describeResult(result));
  require(helper.role == role, "{}: `{}` must be {}", field, helper.name,
          role == HelperRole::Plain ? "ROLE_PLAIN" : "ROLE_NEEDS_FRAMES");
}

void requireHelper(const Vm& vm, std::string_view field, uint32_t index, size_t parameters,
                   Rep result, HelperRole role = HelperRole::Plain) {
  requireSignature(field, findHelper(vm, field, index), parameters, result, role);
}

void checkPushFrame(const Vm& vm) {
  constexpr std::string_view kField = "frames.push_frame";
  Helper helper = findHelper(vm, kField, vm.frames.pushFrame);
  if (vm.framesHaveClosures()) {
    require(!vm.referenceCounts, "{}: with reference counts, a closure must be kept in a slot",
            kField);
    helper.parameters.pop_back();
  }
  requireSignature(kField, helper, 5,
                   vm.frames.popFrame && helper.result == Rep::None ? Rep::None : Rep::Int,
                   HelperRole::Plain);
}

void checkBox(const Vm& vm, const BoxKind& box) {
  using enum Rep;
  require(box.payload == Int || box.payload == Float, "payload: it is not REP_INT or REP_FLOAT");
  const auto check = [&](std::string_view field, uint32_t index, const std::vector<Rep>& parameters,
                         Rep result, std::string_view words) {
    const Helper& helper = findHelper(vm, field, index);
    require(helper.parameters == parameters && helper.result == result &&
                helper.role == HelperRole::Plain,
            "{}: `{}` must be ROLE_PLAIN, take {} and return {}", field, helper.name, words,
            describeResult(result));
  };
  check("open", box.open, {Int, Bool}, box.payload, "an integer and a boolean");
  check("test", box.test, {Int, Bool, box.payload}, Bool, "an integer, a boolean and the payload");
  check("make", box.make, {Int, box.payload, Int, Int}, Int,
        "an integer, the payload and two integers");
  require(vm.helpers[box.make].writes != 0, "make: `{}` must write a class",
          vm.helpers[box.make].name);
  requireHelper(vm, "make_at_exit", box.makeAtExit, 3, Int);
  for (const auto& [field, index] : {std::pair("open", box.open), std::pair("test", box.test)}) {
    const Helper& helper = vm.helpers[index];
    require((helper.reads | helper.writes) == 0, "{}: `{}` must read and write no class", field,
            helper.name);
  }
}

void checkReferenceCounts(const Vm& vm, const ReferenceCounts& policy) {
  require(std::ranges::count_if(vm.types, &LeafType::isReference) == 1,
          "types: exactly one must be a reference");
  for (const auto& [field, index, result] : {std::tuple("retain", policy.retain, Rep::None),
                                             std::tuple("release", policy.release, Rep::Bool)}) {
    const Helper& helper = findHelper(vm, field, index);
    require(helper.parameters == std::vector{Rep::Value} && helper.result == result &&
                helper.role == HelperRole::Plain && helper.writes != 0,
            "{}: `{}` must be ROLE_PLAIN, take a value, write a class and return {}", field,
            helper.name, describeResult(result));
  }
  withinEach("boxes", policy.boxes,
             [&](const BoxKind& box, size_t /*position*/) { checkBox(vm, box); });
  require(areClasses(vm, policy.owningClasses), "owning_classes: a bit is no memory class");
  for (const uint32_t index : policy.backwardAllocators) {
    const Helper& helper = findHelper(vm, "backward_allocators", index);
    require(helper.role == HelperRole::Allocates,
            "backward_allocators: `{}` must be ROLE_ALLOCATES", helper.name);
  }
}

}  // namespace

void validateVm(Vm& vm) {
  requireAtMost("name", vm.name.size(), limits::kNameBytes);
  requireWord("triple", vm.triple, "_.-");
  requireAtMost("cpu_features", vm.cpuFeatures.size(), limits::kCpuFeatures);
  for (size_t position = 0; position < vm.cpuFeatures.size(); ++position) {
    requireWord(fmt::format("cpu_features[{}]", position), vm.cpuFeatures[position], "_.-");
  }
  checkTypes(vm);
  checkNames("classes", vm.classes, limits::kSetMembers);
  withinEach("classes", vm.classes, [](const MemoryClass& memory, size_t /*position*/) {
    require(!memory.isConstant || !memory.isVolatile, "is_volatile: the class is also constant");
  });
  checkNames("helpers", vm.helpers, limits::kHelpers);
  withinEach("helpers", vm.helpers,
             [&](const Helper& helper, size_t /*position*/) { checkSignature(vm, helper); });
  checkRoutines(vm);
  requireHelper(vm, "frames.save_position", vm.frames.savePosition, 3, Rep::None);
  checkPushFrame(vm);
  if (vm.frames.popFrame) {
    requireHelper(vm, "frames.pop_frame", *vm.frames.popFrame, 2, Rep::Bool);
  } else {
    const Helper& restore = findHelper(vm, "frames.restore_frame", vm.frames.restoreFrame);
    requireHelper(vm, "frames.restore_frame", vm.frames.restoreFrame,
                  restore.parameters.size() == 3 ? 3 : 2, Rep::None);
  }
  requireHelper(vm, "frames.link", vm.frames.link, 2, Rep::Int, HelperRole::NeedsFrames);
  if (vm.skippedAllocation) {
    requireHelper(vm, "tracing.skipped_allocation", *vm.skippedAllocation, 1, Rep::None);
  } else {
    within("reference_counts", [&] { checkReferenceCounts(vm, *vm.referenceCounts); });
  }
  validateLayout(vm);
  requireAtMost("interrupt.offset", vm.interruptOffset, INT32_MAX);
}

}  // namespace tierup
