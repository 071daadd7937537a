// A mark-and-sweep collector.
#include <algorithm>
#include <cstdlib>
#include <new>
#include <span>
#include <utility>

#include "vm.h"
#ifdef WITH_JIT
#include "jit.h"
#endif

Object* allocate(Type type, Object* maker, int64_t size) {
  void* memory = std::malloc(sizeof(Object) + (size * sizeof(Value)));
  if (memory == nullptr) {
    return nullptr;
  }
  --vm.allowance;
  vm.objects = new (memory) Object{vm.objects, maker, type, false, static_cast<uint16_t>(size)};
  return vm.objects;
}

namespace {

void mark() {
  std::vector<Object*> gray;
  const auto reach = [&](Object* object) {
    if (object != nullptr && !std::exchange(object->isMarked, true)) {
      gray.push_back(object);
    }
  };
  const auto reachAll = [&](std::span<const Value> values) {
    std::ranges::for_each(values, reach, &Value::object);
  };
  reachAll(vm.globals);
  reachAll({vm.frames[1].slots, vm.frame->slots + vm.frame->at->depth});
  std::ranges::for_each(vm.callStack(), reach, &Frame::closure);
  while (!gray.empty()) {
    Object* object = gray.back();
    gray.pop_back();
    reach(object->maker);
    reachAll({object->items(), object->size});
  }
}

}  // namespace

void collect() {
  constexpr int64_t kLeastAllowance = 4096;
  mark();
  vm.allowance = kLeastAllowance;
  for (Object** link = &vm.objects; *link != nullptr;) {
    Object* object = *link;
    if (std::exchange(object->isMarked, false)) {
      link = &object->next;
      ++vm.allowance;
      continue;
    }
#ifdef WITH_JIT
    if (object->symbol != 0) {
      tierup_symbol_kill(jit::service, object->symbol);
    }
#endif
    *link = object->next;
    std::free(object);
  }
}
