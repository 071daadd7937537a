#include "clients/sdk/settings.h"

#include <strings.h>
#include <sysexits.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <string>
#include <utility>

#include "clients/sdk/transport/guest_file.h"

namespace tierup::sdk {
namespace {

Mode readMode() {
  const char* mode = std::getenv("TIERUP_MODE");
  if (mode == nullptr || *mode == '\0' || strcasecmp(mode, "on") == 0) {
    return Mode::On;
  }
  if (strcasecmp(mode, "eager") == 0) {
    return Mode::Eager;
  }
  if (strcasecmp(mode, "off") != 0) {
    warn("TIERUP_MODE must be on, off or eager, not '" + std::string(mode) + "'; the JIT is off");
  }
  return Mode::Off;
}

Tier readTier(Tier usual) {
  const char* text = std::getenv("TIERUP_TIER");
  if (text == nullptr || *text == '\0') {
    return usual;
  }
  for (const auto& [name, tier] : {std::pair("both", Tier::Both), std::pair("first", Tier::First),
                                   std::pair("optimized", Tier::Optimized)}) {
    if (strcasecmp(text, name) == 0) {
      return tier;
    }
  }
  warn("TIERUP_TIER must be both, first or optimized, not '" + std::string(text) + "'");
  return usual;
}

size_t readCodeLimit() {
  constexpr uint32_t kDefaultKiB = 64 * 1024;
  const char* variable = std::getenv("TIERUP_CODE_LIMIT_KB");
  const std::string_view text = variable == nullptr ? "" : variable;
  uint32_t kib = kDefaultKiB;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), kib);
  if (!text.empty() && (error != std::errc() || end != text.end())) {
    warn("TIERUP_CODE_LIMIT_KB must be a whole number, not '" + std::string(text) + "'");
    kib = kDefaultKiB;
  }
  return size_t{kib} * 1024;
}

bool readSwitch(const char* name, bool usual) {
  const char* text = std::getenv(name);
  if (text != nullptr && (strcasecmp(text, "on") == 0 || strcasecmp(text, "off") == 0)) {
    return strcasecmp(text, "on") == 0;
  }
  if (text != nullptr && *text != '\0') {
    warn(std::string(name) + " must be on or off, not '" + text + "'");
  }
  return usual;
}

Settings readSettings() {
  const Mode mode = readMode();
  const char* recording = std::getenv("TIERUP_RECORD");
  const bool records = recording != nullptr && *recording != '\0';
  const Tier tier = readTier(mode == Mode::Eager ? Tier::Optimized : Tier::Both);
  return {mode,
          // A recording has one piece of code for each request, and is about the optimizer's.
          records && tier == Tier::Both ? Tier::Optimized : tier,
          mode == Mode::Eager ? kEagerThresholds : kNormalThresholds, readCodeLimit(),
          mode == Mode::Eager || readSwitch("TIERUP_WAIT", false),
          readSwitch("TIERUP_WARM_START", mode == Mode::On), readSwitch("TIERUP_PERF_MAP", false),
          records, readSwitch("TIERUP_SAMPLE", true)};
}

}  // namespace

const Settings& settings() {
  static const Settings instance = readSettings();
  return instance;
}

void warn(std::string_view text) {
  writeQuietly(STDERR_FILENO, std::string("tierup: ").append(text) + '\n');
}

void fail(std::string_view text) {
  warn(text);
  std::exit(EX_SOFTWARE);
}

}  // namespace tierup::sdk
