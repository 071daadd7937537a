// tierup-lua: the stock `lua` command, with two options that it would refuse.
#include "clients/sdk/transport/ipc/about.h"

/// The `main` of lua.c.
extern "C" int tierup_stock_main(int argc, char** argv);

int main(int argc, char** argv) {
  constexpr const char* kUsage =
      "Usage: tierup-lua [OPTION...] [SCRIPT [ARG...]]\n"
      "Lua 5.4 with Tierup's JIT. It takes the arguments of lua5.4.\n"
      "\n"
      "  -e CODE          Run the code\n"
      "  -l [NAME=]MODULE Load the module into a global\n"
      "  -i               Prompt for input after the script\n"
      "  -E               Ignore the LUA_ variables\n"
      "  -W               Show warnings\n"
      "  -v, --version    Show the version of Lua, or of Tierup\n"
      "\n"
      "TIERUP_MODE=off leaves everything to the interpreter. TIERUP_SERVER names a daemon;\n"
      "without it, one starts when the program gets hot.\n";
  return tierup::ipc::printsAbout(argc, argv, "tierup-lua", kUsage) ? 0
                                                                    : tierup_stock_main(argc, argv);
}
