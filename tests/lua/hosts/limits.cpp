// A host that limits, or looks at, its address space once Lua is warm.
#include <sys/resource.h>

#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "tests/lua/hosts/support.h"

namespace {

size_t kilobytesOf(std::string_view field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) {
  }
  size_t kilobytes = 0;
  status >> kilobytes;
  return kilobytes;
}

void limitGrowth(int resource, std::string_view field) {
  const rlim_t bytes = (kilobytesOf(field) << 10U) + (size_t{90} << 20U);
  const rlimit limit{bytes, bytes};
  setrlimit(resource, &limit);
}

/// The same 90 MB must hold small blocks, then one large one, and then small ones again.
void reuseUnder(int resource, std::string_view field, lua_State* L) {
  limitGrowth(resource, field);
  run(L, R"(
    local function chain()
      local last
      for _ = 1, 800000 do last = {last} end
      return last
    end
    for _, isPinned in ipairs({false, true}) do
      local blocks = chain()
      local pin = isPinned and {("pin"):rep(1000 + #blocks)}
      blocks = nil
      collectgarbage()
      print(#("x"):rep(10 << 20), pin and #pin)
      collectgarbage()
    end
    print(pcall(function() local all = {} while true do all = {all, chain()} end end))
    print(#chain()))");
}

}  // namespace

int main(int, char** argv) {
  const std::string_view task = argv[1];
  lua_State* L = newState();
  warmUp(L);
  if (task == "address-space") {
    reuseUnder(RLIMIT_AS, "VmSize:", L);
  } else if (task == "data") {
    reuseUnder(RLIMIT_DATA, "VmData:", L);
  } else if (task == "mapped") {
    std::printf("%zu\n", kilobytesOf("VmSize:"));
  } else if (task == "pinned") {
    limitGrowth(RLIMIT_AS, "VmSize:");
    run(L, "local all = {} for i = 1, 800000 do all[i] = {} end Pin = all[#all] all = nil");
    run(L, "collectgarbage()");
    const std::vector<std::string> own(60000, std::string(1000, 'x'));
    std::printf("%zu\n", own.size());
  } else if (task == "host-first") {
    std::vector<std::string> own(50000, std::string(1000, 'x'));
    own.erase(own.begin(), own.end() - 1);
    run(L, "local all = {} for i = 1, 800000 do all[i] = {} end print(#all)");
  } else if (task == "malloc") {
    run(L, "local all = {} for i = 1, 800000 do all[i] = {} end all = nil collectgarbage()");
    const std::vector<std::string> own(50000, std::string(1000, 'x'));
    std::printf("%zu\n", own.size());
  }
  lua_close(L);
}
