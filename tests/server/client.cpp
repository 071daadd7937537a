#include "tests/server/client.h"

#include <google/protobuf/text_format.h>

#include <stdexcept>

#include "regions/packed_body.h"
#include "tests/support/body_writer.h"

namespace tierup::test {
namespace {

constexpr const char* kDescription = R"(
  protocol: 1
  name: "tiny"
  triple: "x86_64-unknown-linux-gnu"
  types { name: "nil" tag: 0 }
  types { name: "int" tag: 1 payload: REP_INT }
  tagged_slot { size: 16 payload_offset: 0 tag_offset: 8 }
  helpers { name: "save_position" parameters: [REP_INT, REP_INT, REP_INT] }
  helpers {
    name: "push_frame" parameters: [REP_INT, REP_INT, REP_INT, REP_INT, REP_INT] result: REP_INT
  }
  helpers { name: "restore_frame" parameters: [REP_INT, REP_INT] }
  helpers { name: "link" parameters: [REP_INT, REP_INT] result: REP_INT role: ROLE_NEEDS_FRAMES }
  helpers { name: "skipped_allocation" parameters: [REP_INT] }
  frames { save_position: 0 push_frame: 1 restore_frame: 2 link: 3 }
  interrupt { offset: 0 mask: 1 }
  tracing { skipped_allocation: 4 }
)";

constexpr TypeSet kIntType = 2;

Body bodyOf(const Sample& sample) {
  BodyWriter w;
  w.op(Opcode::At, {0});
  const uint32_t local = w.op(Opcode::Unbox, {Rep::Int}, {w.op(Opcode::Get, {0})});
  // For the optimizer to remove.
  const uint32_t same = w.binary(Opcode::Xor, local, w.integer(0));
  const uint32_t product = w.binary(Opcode::Mul, same, w.integer(sample.factor));
  w.op(Opcode::Return, {}, {w.binary(Opcode::Add, product, w.op(Opcode::Word, {sample.symbol}))});
  return w.finish();
}

}  // namespace

wire::ClientMessage descriptionMessage() {
  wire::ClientMessage message;
  if (!google::protobuf::TextFormat::ParseFromString(kDescription, message.mutable_description())) {
    throw std::logic_error("the description does not parse");
  }
  return message;
}

wire::ClientMessage functionMessage(const Sample& sample) {
  wire::ClientMessage message;
  wire::Function& function = *message.mutable_function();
  function.set_id(sample.id);
  function.set_name(sample.name);
  function.set_locals(1);
  function.set_frame_size(1);
  function.set_position(sample.position);
  function.add_points()->set_live("\x01");
  wire::Translation& translation = *function.add_translations();
  translation.set_count(100);
  translation.add_preconditions()->set_type(kIntType);
  for (const int64_t word : encodeBody(bodyOf(sample))) {
    translation.add_body(word);
  }
  return message;
}

wire::ClientMessage requestMessage(uint32_t function, uint32_t offset) {
  wire::ClientMessage message;
  message.mutable_request()->set_id(function);
  message.mutable_request()->set_function(function);
  message.mutable_request()->set_offset(offset);
  return message;
}

void Client::ask(const Sample& sample) {
  send(functionMessage(sample));
  send(requestMessage(sample.id));
}

wire::Reply Client::reply() {
  const std::optional<std::string> bytes = connection.wait();
  wire::Reply parsed;
  if (!bytes || !parsed.ParseFromString(*bytes)) {
    throw std::runtime_error("no reply: " + connection.error());
  }
  return parsed;
}

wire::Reply Client::compile(const Sample& sample) {
  ask(sample);
  return reply();
}

std::string Client::awaitLoss() {
  while (connection.wait()) {
  }
  return connection.error();
}

}  // namespace tierup::test
