#include "server/tool/explain/graphviz.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/process.h"

namespace tierup::server::explain {
namespace {

std::string pathOf(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

ipc::Fd newFile() {
  ipc::Fd file = ipc::Fd(memfd_create("graph", MFD_CLOEXEC)).raised();
  if (!file) {
    ipc::throwCannot("create a file for dot");
  }
  return file;
}

}  // namespace

// Linking Graphviz would bring its libraries for fonts and images to every installation.
std::string runDot(const std::string& graph) {
  const std::optional<std::string> dot = ipc::findProgram("dot");
  if (!dot) {
    throw std::runtime_error(
        "cannot find dot, which lays out the page's pictures: install Graphviz, or pass --regions "
        "0");
  }
  const ipc::Fd input = newFile();
  const ipc::Fd output = newFile();
  std::ofstream(pathOf(input.get())) << graph;
  const pid_t child = ipc::spawn({*dot,
                                  {"dot", "-q", "-Tjson0", "-o" + pathOf(ipc::kFirstPassedFd + 1),
                                   pathOf(ipc::kFirstPassedFd)},
                                  {input.get(), output.get()},
                                  ""});
  if (int status = 0; waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error(*dot + " failed");
  }
  std::ostringstream layout;
  layout << std::ifstream(pathOf(output.get())).rdbuf();
  return layout.str();
}

}  // namespace tierup::server::explain
