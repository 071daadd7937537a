#include "clients/sdk/link_watch.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "clients/sdk/translation.h"
#include "clients/sdk/vm.h"

namespace tierup::sdk {
namespace {

constexpr uint32_t kLinksPerLook = 1024;

}  // namespace

void LinkWatch::onHelperAdded(const tierup_helper& helper) {
  if (helper.role == kNeedsFrames && helper.result == 'i' &&
      std::string_view(helper.parameters) == "ii") {
    candidates_.push_back(vm_.helpers.size() - 1);
  }
}

void LinkWatch::interpose() {
  const uint32_t link = vm_.description.link;
  if (!isOn_ || vm_.additions.link || std::ranges::count(candidates_, link) == 0) {
    return;
  }
  tierup_body body;
  const auto add = [&](const tierup_helper& helper) {
    encodeHelper(vm_.additions.helpers, helper, body.words);
    vm_.helpers.push_back(helper.address);
    return static_cast<uint32_t>(vm_.helpers.size() - 1);
  };
  const uint32_t self = add({"tierup_link_watch", "", '-', kPlain, 0, 0, this});
  const uint32_t tell = add({"tierup_on_link", "ii", '-', kPlain, 0, 0, addressOf(onLink)});
  Emitter e(&body);
  e.call(tell, {e.emit(Opcode::Extern, {self}), e.param(1)});
  e.returnValue(e.call(link, {e.param(0), e.param(1)}));
  vm_.additions.link = add({"tierup_watched_link", "ii", 'i', kNeedsFrames});
}

void LinkWatch::onLink(LinkWatch* watch, int64_t offset) {
  Tally& tally = watch->tallies_[offset % watch->tallies_.size()];
  if (tally.offset != offset) {
    tally = {offset};
  }
  if (watch->isOn_ && ++tally.links % kLinksPerLook == 0) {
    runGuarded([&] { watch->look(tally); });
  }
}

// A link does not name its function, so a site of any function may be the one that it counts.
void LinkWatch::look(Tally& tally) {
  uint64_t hits = 0;
  bool hasSite = false;
  for (const auto& [id, function] : vm_.functions) {
    for (const auto& [index, site] : function->reachedSites) {
      if (site.offset != tally.offset) {
        continue;
      }
      if (site.compiles > 0) {
        return;
      }
      hasSite = true;
      hits += site.hits + site.granted - site.countdown();
    }
  }
  if (std::exchange(tally.hits, hits) == hits && hasSite) {
    isOn_ = false;
    vm_.session.complain(
        "native code keeps linking to offset " + std::to_string(tally.offset) +
        ", whose site gets no code because nothing counts those hits; the `link` helper must "
        "count the site down, and call tierup_site_reached");
  }
}

}  // namespace tierup::sdk
