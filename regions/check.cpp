#include "regions/check.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "regions/limits.h"
#include "regions/validate/errors.h"
#include "regions/validate/model.h"

namespace tierup {
namespace {

void requireWeight(double weight) {
  require(std::isfinite(weight) && weight >= 0, "weight: {} is not a number of runs", weight);
}

void requireBlockAt(std::string_view field, const Instance& instance, uint32_t block,
                    uint32_t offset) {
  require(block < instance.blocks.size(), "{}: there is no block {}", field, block);
  require(instance.blocks[block].offset == offset, "{}: block {} is not at offset {}", field, block,
          offset);
}

void checkSuccessors(const Instance& instance, const RegionBlock& block,
                     const Translation& translation) {
  std::vector<uint32_t> offsets;
  withinEach("successors", block.successors, [&](const Successor& successor, size_t /*position*/) {
    offsets.push_back(successor.offset);
    requireWeight(successor.weight);
    if (successor.block) {
      requireBlockAt("block", instance, *successor.block, successor.offset);
    }
  });
  std::ranges::sort(offsets);
  require(std::ranges::equal(offsets, translation.arcs, {}, {}, &Arc::target),
          "successors: they are not one for each offset that a `goto` names");
}

void checkChain(const Instance& instance, const RegionBlock& block) {
  size_t length = 1;
  for (auto next = block.nextInChain; next; next = instance.blocks[*next].nextInChain) {
    requireBlockAt("nextInChain", instance, *next, block.offset);
    require(++length <= limits::kChainLength, "nextInChain: the chain does not end");
  }
}

void checkReachability(const Instance& instance) {
  std::vector<bool> isReached(instance.blocks.size());
  std::vector<std::optional<uint32_t>> pending{0};
  while (!pending.empty()) {
    const std::optional<uint32_t> block = pending.back();
    pending.pop_back();
    if (block && !isReached[*block]) {
      isReached[*block] = true;
      pending.push_back(instance.blocks[*block].nextInChain);
      for (const Successor& successor : instance.blocks[*block].successors) {
        pending.push_back(successor.block);
      }
    }
  }
  for (size_t block = 0; block < isReached.size(); ++block) {
    require(isReached[block], "blocks[{}]: nothing leads to it", block);
  }
}

class RegionChecker {
 public:
  RegionChecker(const Vm& vm, const Region& region)
      : vm_(vm), region_(region), isCalled_(region.instances.size()) {}

  void check() {
    require(!region_.instances.empty(), "instances: there is none");
    withinEach("functions", region_.functions,
               [&](const FunctionShape& shape, size_t /*position*/) { checkFunction(shape); });
    withinEach("instances", region_.instances,
               [&](const Instance& instance, size_t index) { checkInstance(instance, index); });
    for (size_t index = 1; index < isCalled_.size(); ++index) {
      require(isCalled_[index], "instances[{}]: nothing calls it", index);
    }
  }

 private:
  void checkFunction(const FunctionShape& shape) {
    require(shape.position < region_.symbolCount, "position: there is no symbol {}",
            shape.position);
    requireAtMost("locals", shape.locals, limits::kLocals);
    Function function{.name = shape.name, .locals = shape.locals};
    withinEach("points", shape.points, [&](const Point& point, size_t /*position*/) {
      const std::vector<uint32_t>& live = point.liveLocals;
      require(std::ranges::adjacent_find(live, std::greater_equal()) == live.end() &&
                  (live.empty() || live.back() < shape.locals),
              "liveLocals: they are not ascending locals");
      function.points.push_back(PackedPoint::pack(point));
    });
    validateShape(function);
    functions_.push_back(std::move(function));
  }

  void checkInstance(const Instance& instance, size_t index) {
    require(instance.function < functions_.size(), "function: there is no function {}",
            instance.function);
    require(!instance.blocks.empty(), "blocks: there is none");
    withinEach("blocks", instance.blocks, [&](const RegionBlock& block, size_t /*position*/) {
      checkOps(block.body);
      Translation translation{.offset = block.offset,
                              .preconditions = block.preconditions,
                              .body = PackedBody(encodeBody(block.body), block.offset)};
      validateTranslation(vm_, functions_[instance.function], translation);
      requireWeight(block.weight);
      checkSuccessors(instance, block, translation);
      checkChain(instance, block);
      checkCalls(index, block, translation.callOps);
    });
    checkReachability(instance);
  }

  void checkOps(const Body& body) const {
    withinEach("body", body, [&](const Op& op, size_t /*position*/) {
      const OpInfo& row = info(op.opcode);
      require(op.immediates.size() == row.immediates.size(), "immediates: `{}` takes {}", row.text,
              row.immediates.size());
      require(row.isVariadic() || op.operands.size() == row.operands.size(),
              "operands: `{}` takes {}", row.text, row.operands.size());
      if (imm::symbol.isIn(op)) {
        require(static_cast<uint64_t>(imm::symbol.raw(op)) < region_.symbolCount,
                "immediates: there is no symbol {}", imm::symbol.raw(op));
      }
      require(!imm::callee.isIn(op) || imm::callee.raw(op) == 0,
              "immediates: the function is not 0");
    });
  }

  void checkCalls(size_t caller, const RegionBlock& block, std::vector<uint32_t> offers) {
    withinEach("calls", block.calls, [&](const InlinedCall& call, size_t /*position*/) {
      require(std::erase(offers, call.op) == 1, "op: op {} offers no call, or is listed twice",
              call.op);
      require(call.instance > caller && call.instance < isCalled_.size(),
              "instance: {} is not a later instance", call.instance);
      require(!isCalled_[call.instance], "instance: {} is called twice", call.instance);
      isCalled_[call.instance] = true;
    });
  }

  const Vm& vm_;
  const Region& region_;
  std::vector<Function> functions_;
  std::vector<bool> isCalled_;
};

}  // namespace

void checkRegion(const Vm& vm, const Region& region) {
  within("region", [&] { RegionChecker(vm, region).check(); });
}

}  // namespace tierup
