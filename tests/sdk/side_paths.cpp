// A VM of one instruction, whose translation has each kind of a Tracelet's side paths. It prints
// their shares, and then what native code makes of some inputs.
#include <tierup/loop_jit.h>
#include <tierup/tracelet.h>

#include <cstdio>

namespace {

using namespace tierup;
using namespace tierup::sdk;

enum Type : uint8_t { kNil, kInt };
enum Local : uint8_t { kInput, kOutput, kLocals };

struct Slot {
  int64_t payload;
  int64_t type;
};

constexpr tierup_type kTypes[] = {{"nil", TIERUP_REP_NONE, kNil}, {"int", TIERUP_REP_INT, kInt}};
constexpr tierup_memory_class kClasses[] = {{"any"}};

/// A slot's fact is the sum of all that the path has stored there.
class Classifier : public Tracelet<LoopPlace, int> {
 public:
  using Tracelet::Tracelet;

  void translate() {
    begin(start(), LoopPlace{1});
    const Val input = emit(Opcode::Get, {kInput});
    const auto inputBelow = [&](int limit) {
      const Val number = unbox(checkType(input, 1U << kInt));
      choose(less(number, limit));
      return number;
    };
    const Path small = [&] {
      const Val number = inputBelow(10);
      // The key 3 has no plan, so it is left to the outer dispatch.
      dispatchOn({.keys = {1, 2, 3}, .counts = {2, 1, 1}}, [&](uint32_t key) {
        return key == 3 ? Path() : [&, key] {
          choose(equal(number, key));
          give(static_cast<int>(key));
        };
      });
    };
    const Path medium = [&] {
      leaveIf(equal(inputBelow(20), 15), Likelihood::Rare, [&] { give(15); });
      give(20);
    };
    dispatch({{small, 0.5}, {medium, 0.3}}, [&] {
      inputBelow(30);
      give(30);
    });
    submit();
  }

 private:
  void give(int number) {
    fact(kOutput) += number;
    emit(Opcode::Set, {kOutput}, {box(kInt, integer(fact(kOutput)))});
    std::printf("share of %d: %g\n", number, share());
  }
};

struct Function : LoopFunction {
  using LoopFunction::LoopFunction;

  void translate() override {
    Outline outline;
    Classifier(vm(), outline, {0}, 1, kLocals).translate();
    finish(outline, "classify", kLocals, [](uint32_t) { return 0; });
  }
};

}  // namespace

int main() {
  const LoopVm vm({.name = "side_paths",
                   .types = kTypes,
                   .type_count = std::size(kTypes),
                   .missing_type = kNil,
                   .slot_size = sizeof(Slot),
                   .payload_offset = offsetof(Slot, payload),
                   .tag_offset = offsetof(Slot, type),
                   .classes = kClasses,
                   .class_count = std::size(kClasses)},
                  {});
  Function function(vm, 2);
  while (!function.hasCodeAt(0)) {
    function.record(0, 0);
  }
  for (const Slot input : {Slot{1, kInt},
                           {2, kInt},
                           {3, kInt},
                           {15, kInt},
                           {16, kInt},
                           {25, kInt},
                           {35, kInt},
                           {1, kNil}}) {
    std::array<Slot, kLocals> slots{input, {0, kInt}};
    const uint32_t stop = function.run(0, slots.data());
    std::printf("%ld at %u\n", slots[kOutput].payload, stop);
  }
}
