#include "tests/llvm_backend/sample_regions.h"

#include <fmt/format.h>

#include <array>
#include <random>
#include <vector>

#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

constexpr size_t kFields = offsetof(Object, fields);
constexpr size_t kStorage = offsetof(Object, storage);

/// Writes instructions, and keeps the VM values that the next state will hold.
class Writer {
 public:
  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }

  template <typename... Arguments>
  std::string value(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    std::string name = fresh();
    text += name + " = ";
    line(format, std::forward<Arguments>(arguments)...);
    return name;
  }

  std::string fresh() { return fmt::format("v{}", ++count_); }

  std::string state() {
    std::string slots;
    for (size_t slot = 0; slot < locals.size(); ++slot) {
      slots += fmt::format("{}: {}, ", slot, locals[slot]);
    }
    return value("state f0@{} [{}]", count_, slots);
  }

  /// A VM value, checked to have this type.
  std::string checked(const std::string& any, std::string_view type) {
    return value("guard_type {} {} state {}", type, any, state());
  }

  std::string payload(const std::string& boxed, std::string_view type) {
    return value("unbox {} {}", type == "float" ? "float" : "int", boxed);
  }

  std::string local(int slot, std::string_view type) {
    return payload(checked(value("load_slot {}", slot), type), type);
  }

  std::string load(const std::string& address, std::string_view memory, size_t offset,
                   std::string_view type) {
    return payload(checked(value("load value {} {} {}", memory, offset, address), type), type);
  }

  std::string text = "entry:\nc = context\nzero = int 0\none = int 1\nfour = int 4\n";
  std::vector<std::string> locals;

 private:
  int count_ = 0;
};

/// Starts a loop with the index `i`, and gives the address of that element of the array in slot 0.
std::string startArrayLoop(Writer& w, int indexSlot, std::string_view otherPhis) {
  const std::string array = w.local(0, "object");
  w.line("size = load i64 layout {} {}", offsetof(Object, size), array);
  w.line("elements = load i64 layout {} {}", offsetof(Object, elements), array);
  const std::string first = w.local(indexSlot, "int");
  w.line("next -> loop\nloop:\ni: int = phi entry {}, loop j\n{}", first, otherPhis);
  return w.value("add elements {}", w.value("shl i four"));
}

void endArrayLoop(Writer& w) {
  w.line("j = add i one\nmore = lt j size\nbranch 65000 more -> loop, end\nend:");
}

class ObjectCode {
 public:
  std::string write(int statements) {
    std::string phis;
    for (int slot = 0; slot < kLocals; ++slot) {
      const std::string first = w_.local(slot, typeOf(slot));
      payloads_[slot] = fmt::format("local{}", slot);
      phis +=
          fmt::format("local{0}: {1} = phi entry {2}, latch last{0}\n", slot, repOf(slot), first);
    }
    w_.line("next -> loop\nloop:\n{}", phis);
    w_.locals.resize(kLocals);
    for (int slot = 0; slot < kLocals; ++slot) {
      assign(slot, payloads_[slot]);
    }
    w_.line("poll state {}", w_.state());
    for (int i = 0; i < statements; ++i) {
      statement(i);
    }
    w_.line("next -> latch\nlatch:");
    for (int slot = 0; slot < kLocals; ++slot) {
      w_.line("last{} = unbox {} {}", slot, repOf(slot), w_.locals[slot]);
    }
    return w_.text + "next -> loop\n";
  }

 private:
  enum : uint8_t { kObjects = 0, kInts = 5, kFloats = 11, kLocals = 16 };

  static std::string_view typeOf(int slot) { return slot < kInts ? "object" : repOf(slot); }
  static std::string_view repOf(int slot) { return slot < kFloats ? "int" : "float"; }

  int pick(int from, int to) { return from + static_cast<int>(random_() % (to - from)); }
  const std::string& any(int from, int to) { return payloads_[pick(from, to)]; }
  size_t field() { return kFields + (sizeof(Slot) * pick(0, kParts)); }

  void assign(int slot, const std::string& payload) {
    payloads_[slot] = payload;
    w_.locals[slot] = w_.value("box {} {}", typeOf(slot), payload);
  }

  std::string loadField(std::string_view type) {
    const std::string& object = any(kObjects, kInts);
    return w_.load(object, "field", field(), type);
  }

  void storeField(int slot) {
    const std::string& object = any(kObjects, kInts);
    w_.line("store value field {} {} {}", field(), object, w_.locals[slot]);
  }

  void statement(int number) {
    switch (number % 8) {
      case 0:
      case 4:
        return arithmetic(pick(kFloats, kLocals), "fmul", "fadd");
      case 1:
      case 6:
        return arithmetic(pick(kInts, kFloats), "and", "add");
      case 2:
        return element();
      case 3:
        return choice();
      case 5:
        return constantObject();
      default:
        return number % 16 == 7 ? callVm() : element();
    }
  }

  void arithmetic(int slot, std::string_view inner, std::string_view outer) {
    const std::string loaded = loadField(typeOf(slot));
    const std::string& other = slot < kFloats ? any(kInts, kFloats) : any(kFloats, kLocals);
    assign(slot, w_.value("{} {} {}", outer, payloads_[slot],
                          w_.value("{} {} {}", inner, loaded, other)));
    storeField(slot);
  }

  void element() {
    const std::string array = any(kObjects, kInts);
    const std::string index = w_.value("sub {} one", any(kInts, kFloats));
    const std::string size = w_.value("load i64 layout 0 {}", array);
    const std::string inRange = w_.value("below {} {}", index, size);
    const std::string state = w_.state();
    w_.line("guard speculation {} state {}", inRange, state);
    const std::string elements =
        w_.value("load i64 layout {} {}", offsetof(Object, elements), array);
    const std::string address = w_.value("add {} {}", elements, w_.value("shl {} four", index));
    const std::string loaded = w_.value("load value element 0 {}", address);
    const std::string object = w_.value("guard_type object {} state {}", loaded, state);
    assign(pick(kObjects, kInts), w_.payload(object, "object"));
  }

  void choice() {
    const int slot = pick(kInts, kFloats);
    const std::string before = payloads_[slot];
    const std::string name = w_.fresh();
    const std::string less = w_.value("lt {} {}", loadField("int"), before);
    w_.line("branch 20000 {0} -> {1}_then, {1}_else\n{1}_then:", less, name);
    assign(slot, w_.value("add {} one", before));
    storeField(slot);
    w_.line("next -> {0}_join\n{0}_else:\nnext -> {0}_join\n{0}_join:", name);
    w_.line("{0}: int = phi {0}_then {1}, {0}_else {2}", name, payloads_[slot], before);
    assign(slot, name);
  }

  void constantObject() {
    const std::string object = w_.value("address {}", pick(0, 8));
    const std::string shape = w_.value("load i64 layout 0 {}", any(kObjects, kInts));
    const std::string same = w_.value("eq {} {}", shape, w_.value("word {}", pick(8, 16)));
    w_.line("guard speculation {} state {}", same, w_.state());
    w_.line("store value field {} {} {}", field(), object, w_.locals[pick(kObjects, kInts)]);
  }

  void callVm() {
    for (int slot = 0; slot < kLocals; ++slot) {
      w_.line("store_slot {} 0 {}", slot, w_.locals[slot]);
    }
    const std::string result = w_.value("call_vm observe 0 0 c {}", any(kInts, kFloats));
    const std::string calm = w_.value("eq zero {}", w_.value("load u32 trap 0 c"));
    w_.line("guard interrupt {} state {}", calm, w_.value("state f0@0 []"));
    assign(pick(kInts, kFloats), result);
  }

  Writer w_;
  std::mt19937 random_{1};
  std::array<std::string, kLocals> payloads_;
};

}  // namespace

std::string arraySumText() {
  Writer w;
  const std::string start = w.local(2, "float");
  const std::string address =
      startArrayLoop(w, 1, fmt::format("sum: float = phi entry {}, loop next_sum", start));
  w.locals = {w.value("singleton nil"), w.value("box int i"), w.value("box float sum")};
  w.line("poll state {}", w.state());
  w.line("next_sum = fadd sum {}", w.load(address, "element", 0, "float"));
  endArrayLoop(w);
  w.line("store_slot 2 1 {}\nreturn zero", w.value("box float next_sum"));
  return w.text;
}

std::string nbodyText() {
  Writer w;
  const std::string self = w.local(1, "object");
  std::array<std::string, 4> own;
  std::string phis;
  for (size_t axis = 0; axis < own.size(); ++axis) {
    own[axis] = w.load(self, "field", kFields + (axis * sizeof(Slot)), "float");
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    phis += fmt::format("speed{0}: float = phi entry {1}, loop new_speed{0}\n", axis,
                        w.load(self, "element", kStorage + (axis * sizeof(Slot)), "float"));
  }
  const std::string address = startArrayLoop(w, 2, phis);
  w.locals = {w.value("box int i"), w.value("box float speed0"), w.value("box float speed1"),
              w.value("box float speed2")};
  w.line("poll state {}", w.state());
  const std::string other = w.load(address, "element", 0, "object");
  w.locals.push_back(w.value("box object {}", other));

  std::array<std::string, 3> offsets;
  std::string square;
  for (size_t axis = 0; axis < 3; ++axis) {
    const std::string there = w.load(other, "field", kFields + (axis * sizeof(Slot)), "float");
    offsets[axis] = w.value("fsub {} {}", own[axis], there);
    w.locals.push_back(w.value("box float {}", offsets[axis]));
    const std::string term = w.value("fmul {0} {0}", offsets[axis]);
    square = axis == 0 ? term : w.value("fadd {} {}", square, term);
  }
  const std::string cube = w.value("fmul {} {}", square, w.value("fsqrt {}", square));
  const std::string scale = w.value("fdiv {} {}", w.value("float 0.01"), cube);
  w.locals.push_back(w.value("box float {}", scale));
  const std::string mass = w.load(other, "field", kFields + (3 * sizeof(Slot)), "float");
  const std::string pull = w.value("fmul {} {}", mass, scale);
  const std::string push = w.value("fmul {} {}", own[3], scale);
  for (size_t axis = 0; axis < 3; ++axis) {
    const size_t offset = kStorage + (axis * sizeof(Slot));
    w.line("new_speed{0} = fsub speed{0} {1}", axis, w.value("fmul {} {}", offsets[axis], pull));
    w.locals[1 + axis] = w.value("box float new_speed{}", axis);
    const std::string old = w.load(other, "element", offset, "float");
    const std::string sum = w.value("fadd {} {}", old, w.value("fmul {} {}", offsets[axis], push));
    w.line("store f64 element {} {} {}", offset, other, sum);
  }
  endArrayLoop(w);
  for (size_t axis = 0; axis < 3; ++axis) {
    w.line("store f64 element {} {} new_speed{}", kStorage + (axis * sizeof(Slot)), self, axis);
  }
  return w.text + "return zero\n";
}

std::string objectCodeText(int statements) { return ObjectCode().write(statements); }

}  // namespace tierup::test
