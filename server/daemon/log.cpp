#include "server/daemon/log.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>
#include <grpc/support/log.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <atomic>

namespace tierup::server {
namespace {

std::atomic<uint64_t> refusals = 0;

void logForGrpc(gpr_log_func_args* event) {
  const std::string_view text = event->message;
  const auto mentions = [&](const char* words) { return text.find(words) != std::string::npos; };
  if (mentions("certificate verify failed") || mentions("peer did not return a certificate")) {
    ++refusals;
    spdlog::warn(
        "refused a client whose certificate is missing, out of date or not from "
        "--tls-ca: {:?}",
        text);
  } else if (event->severity == GPR_LOG_SEVERITY_ERROR) {
    spdlog::warn("gRPC: {:?}", text);
  }
}

class JsonString : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    google::protobuf::StringValue text;
    text.set_value(message.payload.data(), message.payload.size());
    std::string json;
    const bool isText = google::protobuf::util::MessageToJsonString(text, &json).ok();
    out.append(isText ? json : R"("a message that is not UTF-8")");
  }

  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonString>();
  }
};

}  // namespace

void startLog(const std::string& level, bool isJson) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("tierupd"));
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<JsonString>('*').set_pattern(
      isJson ? R"({"time":"%Y-%m-%dT%T.%e%z","level":"%l","message":%*})"
             : "%Y-%m-%d %T.%e %l: %v");
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(spdlog::level::from_str(level));
  gpr_set_log_function(logForGrpc);
}

uint64_t refusedHandshakes() { return refusals; }

}  // namespace tierup::server
