#include "regions/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "regions/invalid_input.h"
#include "regions/limits.h"

namespace tierup {
namespace {

template <typename Item>
size_t bytesOf(const std::vector<Item>& items) {
  return items.size() * sizeof(Item);
}

/// Does not depend on the counts, so that more of them never pass the limit.
size_t bytesOf(const Function& function) {
  size_t bytes = sizeof(Function) + function.name.size() + bytesOf(function.points) +
                 bytesOf(function.translations);
  for (const PackedPoint& point : function.points) {
    bytes += point.live.size();
  }
  for (const Translation& translation : function.translations) {
    bytes += bytesOf(translation.preconditions) + bytesOf(translation.postconditions) +
             bytesOf(translation.arcs) + bytesOf(translation.callOps) +
             bytesOf(translation.body.words()) + (translation.body.size() * sizeof(uint32_t));
  }
  return bytes;
}

uint64_t saturatingSum(uint64_t left, uint64_t right) {
  return left + std::min(right, UINT64_MAX - left);
}

}  // namespace

Point PackedPoint::unpack() const {
  Point point{offset, {}, stackDepth};
  for (uint32_t local = 0; local < live.size() * 8; ++local) {
    if (isLive(local)) {
      point.liveLocals.push_back(local);
    }
  }
  return point;
}

PackedPoint PackedPoint::pack(const Point& point) {
  PackedPoint packed{point.offset, {}, point.stackDepth};
  for (const uint32_t local : point.liveLocals) {
    packed.live.resize(std::max<size_t>(packed.live.size(), (local / 8) + 1));
    char& byte = packed.live[local / 8];
    byte = static_cast<char>(static_cast<unsigned char>(byte) | (1U << (local % 8)));
  }
  return packed;
}

void Translation::add(const CountsDelta& delta) {
  callCounts.resize(std::max(callCounts.size(), delta.callCounts.size()), count);
  for (size_t call = 0; call < delta.callCounts.size(); ++call) {
    callCounts[call] = saturatingSum(callCounts[call], delta.callCounts[call]);
  }
  for (const auto& [position, gain] : delta.arcs) {
    Arc& arc = arcs.at(position);
    arc.count = saturatingSum(arc.count.value_or(0), gain);
  }
  count = saturatingSum(count, delta.count);
}

const PackedPoint* Function::pointAt(uint32_t offset) const {
  const auto found = std::ranges::lower_bound(points, offset, {}, &PackedPoint::offset);
  return found != points.end() && found->offset == offset ? &*found : nullptr;
}

Profile::Profile()
    : Profile([](std::string_view bytes) { return std::make_shared<std::string>(bytes); }) {}

const PackedFunction* Profile::find(uint32_t id) const {
  const auto found = functions_.find(id);
  return found == functions_.end() ? nullptr : &found->second.function;
}

void Profile::add(const Function& function) {
  const auto old = functions_.find(function.id);
  const size_t own = bytesOf(function);
  const size_t bytes = bytes_ - (old == functions_.end() ? 0 : old->second.bytes) + own;
  if (bytes > limits::kProfileBytes) {
    throw InvalidInput(fmt::format("function: the session's profiles take more than {} bytes",
                                   limits::kProfileBytes),
                       true);
  }
  functions_.insert_or_assign(function.id, Entry{{function, keep_}, own});
  bytes_ = bytes;
}

void Profile::forget(uint32_t id) {
  if (const auto old = functions_.extract(id)) {
    bytes_ -= old.mapped().bytes;
  }
}

}  // namespace tierup
