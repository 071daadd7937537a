// tierup: inspects and stops the daemon, and replays and explains recordings.

#include "server/command_line.h"
#include "server/tool/admin_commands.h"
#include "server/tool/explain/explain.h"
#include "server/tool/load.h"
#include "server/tool/own_services.h"
#include "server/tool/programs.h"
#include "server/tool/replay.h"

namespace tierup::server {
namespace {

int runCommand(const ToolOptions& options) {
  switch (options.command) {
    case ToolOptions::Command::Status:
      return showStatus(findDaemons(options.server));
    case ToolOptions::Command::Programs:
      return listPrograms(findDaemons(options.server));
    case ToolOptions::Command::Stop:
      return stopServices(options.server);
    case ToolOptions::Command::ShowCache:
      return showCache(findDaemons(options.server).front(), options.cacheFolder);
    case ToolOptions::Command::ClearCache:
      return clearCache(findDaemons(options.server), options.cacheFolder,
                        options.clearsSharedCache);
    case ToolOptions::Command::Load:
      return runLoad(findDaemons(options.server).front(), options.load);
    case ToolOptions::Command::Explain:
      return explain::run(options.explain);
    case ToolOptions::Command::Compile:
      break;
  }
  return replay(options.replay);
}

}  // namespace
}  // namespace tierup::server

int main(int argc, char** argv) {
  using namespace tierup::server;
  return runProgram("tierup", [&] { return runCommand(parseToolCommandLine(argc, argv)); });
}
