// The command lines of tierupd and tierup, which share the compiler's flags.
#pragma once

#include <functional>

#include "server/daemon/options.h"
#include "server/tool/options.h"

namespace tierup::server {

/// Runs a program's body, and returns its exit status. An exception becomes a line on standard
/// error and status 1; a bad command line gives status 2.
int runProgram(const char* name, const std::function<int()>& body);

/// These must run inside runProgram, which also ends the program after --help and --version.
DaemonOptions parseDaemonCommandLine(int argc, char** argv);
ToolOptions parseToolCommandLine(int argc, char** argv);

}  // namespace tierup::server
