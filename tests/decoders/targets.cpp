#include "tests/decoders/targets.h"

#include <protozero/exception.hpp>

#include "clients/sdk/code/code_arena.h"
#include "clients/sdk/code/loaded_code.h"
#include "clients/sdk/messages.h"
#include "clients/sdk/transport/ipc/frames.h"
#include "first_tier/compiler.h"
#include "hir/builder.h"
#include "hir/pipeline.h"
#include "hir/text.h"
#include "hir/verifier.h"
#include "llvm_backend/compiler.h"
#include "proto/tierup.pb.h"
#include "regions/codec.h"
#include "regions/select.h"
#include "server/client_model.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

std::string compile(const server::ClientModel& model, const Request& request) {
  const Selection selection = selectRegion(model.vm(), model.profile(), request, {});
  hir::Graph graph = hir::buildRegion(model.vm(), decodeRegion(encodeRegion(selection.region)));
  hir::optimize(graph, {.verifyEachPass = true}, {});
  first_tier::Compiler(model.vm()).compile(graph);
  wire::Reply reply;
  reply.set_blob(backend::Compiler(model.vm(), {.verify = true}).compile(graph));
  reply.mutable_functions()->Add(selection.functions.begin(), selection.functions.end());
  reply.mutable_symbols()->Add(selection.symbols.begin(), selection.symbols.end());
  return reply.SerializeAsString();
}

void feedHir(std::string_view text) {
  hir::Graph graph;
  try {
    graph = hir::parse(testVm(), text);
    hir::verify(graph);
  } catch (const std::runtime_error&) {
    return;
  } catch (const std::logic_error&) {
    return;
  }
  hir::parse(testVm(), hir::print(graph));
}

void feedReply(std::string_view bytes) try {
  static sdk::CodeArena arena;
  static const std::vector<void*> helpers(64, &arena);
  const sdk::Reply reply = sdk::decodeReply(bytes);
  const std::vector<uint64_t> symbols(reply.symbols.size());
  const sdk::LoadedCode code(
      arena, reply.blob,
      {.symbols = symbols, .helpers = helpers, .functionCount = reply.functions.size()});
} catch (const std::runtime_error&) {    // NOLINT(bugprone-empty-catch): a refusal
} catch (const protozero::exception&) {  // NOLINT(bugprone-empty-catch): a refusal
}

}  // namespace

std::vector<std::string_view> splitFrames(std::string_view bytes) {
  if (bytes.starts_with(ipc::kRecordingMagic)) {
    bytes.remove_prefix(std::min(bytes.size(), ipc::kRecordingMagic.size() + 2));
  }
  std::vector<std::string_view> messages;
  try {
    while (bytes.size() >= ipc::kFrameHeaderSize) {
      messages.push_back(bytes.substr(ipc::kFrameHeaderSize, ipc::parseFrameHeader(bytes).size));
      bytes.remove_prefix(ipc::kFrameHeaderSize + messages.back().size());
    }
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the rest is dropped
  }
  return messages;
}

void feedSession(std::string_view bytes, const std::function<void(const std::string&)>& onReply) {
  server::ClientModel model;
  try {
    for (const std::string_view message : splitFrames(bytes)) {
      if (const auto request = model.apply(server::parseClientMessage(std::string(message)))) {
        onReply(compile(model, *request));
      }
    }
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): a refusal
  }
}

void feed(std::string_view target, std::string_view bytes) {
  if (target == "session") {
    feedSession(bytes, feedReply);
  } else if (target == "hir") {
    feedHir(bytes);
  } else if (target == "reply") {
    feedReply(bytes);
  } else {
    throw std::invalid_argument("the target must be session, hir or reply");
  }
}

}  // namespace tierup::test
