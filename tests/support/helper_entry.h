// A test VM's helper: its description, its C function, and a way for an interpreter to call that.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "hir/reference.h"
#include "regions/vm.h"

namespace tierup::test {

template <typename Result, typename... Parameters>
int64_t callWithWords(Result (*function)(Parameters...), std::span<const int64_t> words) {
  return [&]<size_t... Positions>(std::index_sequence<Positions...>) -> int64_t {
    const auto call = [&] { return function(std::bit_cast<Parameters>(words[Positions])...); };
    if constexpr (std::is_void_v<Result>) {
      call();
      return 0;
    } else if constexpr (std::is_same_v<Result, bool>) {
      return call();
    } else {
      return std::bit_cast<int64_t>(call());
    }
  }(std::index_sequence_for<Parameters...>{});
}

struct HelperEntry {
  Helper helper;
  void* address = nullptr;
  std::function<int64_t(std::span<const int64_t>)> call;

  /// As hir::Machine::callHelper does.
  hir::Datum operator()(std::span<const hir::Datum> arguments) const {
    std::vector<int64_t> words;
    for (size_t i = 0; i < arguments.size(); ++i) {
      words.push_back(arguments[i].bits);
      if (helper.parameters.at(i) == Rep::Value) {
        words.push_back(arguments[i].tag);
      }
    }
    return {call(words)};
  }
};

template <typename Function>
HelperEntry native(Function* function, Helper helper) {
  return {std::move(helper), reinterpret_cast<void*>(function),
          [=](std::span<const int64_t> words) { return callWithWords(function, words); }};
}

inline HelperEntry routine(Body body, Helper helper) {
  helper.body = std::move(body);
  return {std::move(helper)};
}

}  // namespace tierup::test
