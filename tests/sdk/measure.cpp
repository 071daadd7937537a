// Prints the latencies that docs/daemon.md quotes.

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include "server/stopwatch.h"
#include "tests/server/client.h"
#include "tests/server/sandbox.h"

namespace {

using namespace tierup;
using Samples = std::vector<double>;

void report(const char* name, Samples milliseconds) {
  std::ranges::sort(milliseconds);
  std::printf("%-34s median %9.4f ms, least %9.4f ms\n", name,
              milliseconds[milliseconds.size() / 2], milliseconds.front());
}

void requireCode(const wire::Reply& reply) {
  if (!reply.has_blob()) {
    throw std::runtime_error(reply.failure());
  }
}

void measureColdStarts(const char* firstSend, const char* firstReply) {
  const wire::ClientMessage description = test::descriptionMessage();
  Samples sends;
  Samples replies;
  for (int i = 0; i < 31; ++i) {
    const test::Sandbox sandbox;
    server::Stopwatch watch;
    test::Client client(description);
    sends.push_back(watch.lap());
    requireCode(client.compile());
    replies.push_back(sends.back() + watch.lap());
  }
  report(firstSend, sends);
  report(firstReply, replies);
}

void measure(const char* name, const std::function<void(int)>& action) {
  Samples samples;
  for (int i = 0; i < 501; ++i) {
    server::Stopwatch watch;
    action(i);
    samples.push_back(watch.lap());
  }
  report(name, samples);
}

void measureWarm() {
  const test::Sandbox sandbox;
  const wire::ClientMessage description = test::descriptionMessage();
  test::Client client;
  requireCode(client.compile());
  measure("compile, with a running daemon",
          [&](int i) { requireCode(client.compile({.factor = 1000 + i})); });
  measure("new session and a cache hit",
          [&](int) { requireCode(test::Client(description).compile()); });
  measure("cache hit", [&](int) { requireCode(client.compile()); });
  measure("receive, with nothing there", [&](int) { client.connection.receive(); });
}

}  // namespace

int main() {
  measureColdStarts("cold: first send", "cold: first reply");
  measureWarm();
  const std::vector<char> heap(size_t{2} << 30U, 1);
  measureColdStarts("cold, 2 GiB heap: first send", "cold, 2 GiB heap: first reply");
  return heap.back() - 1;
}
