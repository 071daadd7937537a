#include "server/tool/load.h"

#include <fmt/format.h>
#include <grpcpp/alarm.h>
#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <cstdlib>

#include "clients/sdk/transport/ipc/grpc.h"
#include "proto/tierup.pb.h"
#include "server/client_model.h"
#include "server/stopwatch.h"
#include "server/tool/admin_client.h"
#include "server/tool/recording_reader.h"

namespace tierup::server {
namespace {

using Clock = std::chrono::system_clock;

/// As the VMs of one machine share their relay's connection.
constexpr uint32_t kClientsPerConnection = 50;

struct Message {
  grpc::ByteBuffer bytes;
  bool isRequest;
};
using Script = std::vector<Message>;

/// A script for each session of the recording that has a request.
void readScripts(const std::string& path, uint32_t repeat, std::vector<Script>& scripts) {
  RecordingReader reader(path);
  Script script;
  const auto endSession = [&] {
    if (std::ranges::any_of(script, &Message::isRequest)) {
      scripts.push_back(script);
    }
    script.clear();
  };
  while (const std::optional<std::string> bytes = reader.next()) {
    const wire::ClientMessage message = parseClientMessage(*bytes);
    if (message.has_description()) {
      endSession();
    }
    script.insert(script.end(), message.has_request() ? repeat : 1,
                  {ipc::toBuffer(*bytes), message.has_request()});
  }
  endSession();
}

class Load {
 public:
  Load(const std::string& socket, const LoadOptions& options) : options_(options) {
    for (const std::string& path : options.recordings) {
      readScripts(path, options.repeat, scripts_);
    }
    if (scripts_.empty()) {
      throw std::runtime_error("the recordings have no requests: nothing got hot");
    }
    for (uint32_t first = 0; first < options.clients; first += kClientsPerConnection) {
      std::shared_ptr<grpc::Channel> channel = openChannel(socket);
      if (!channel) {
        throw std::runtime_error("no daemon is running at unix:" + socket);
      }
      stubs_.emplace_back(std::move(channel));
    }
  }

  int run() {
    Stopwatch watch;
    for (uint32_t client = 0; client < options_.clients; ++client) {
      startSession();
    }
    ipc::runCompletions(queue_);
    const double seconds = watch.lap() / std::milli::den;
    const size_t replies = hits_.size() + others_.size();
    fmt::print("sessions      {}, {} at once\n", started_, options_.clients);
    fmt::print("requests      {} in {:.2f} s, {:.0f} a second\n", replies, seconds,
               static_cast<double>(replies) / seconds);
    fmt::print("failed        {}\nlost          {}{}\n", failed_, lost_, firstError_);
    printLatencies("cache hits", hits_);
    printLatencies("others", others_);
    return lost_ == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
  }

 private:
  struct Client {
    std::span<const Message> rest;
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
    grpc::Alarm alarm;
    grpc::ByteBuffer reply;
    grpc::Status status;
    Stopwatch sinceRequest;
  };
  using Handle = std::shared_ptr<Client>;

  static void printLatencies(std::string_view name, std::vector<double>& times) {
    std::ranges::sort(times);
    if (!times.empty()) {
      fmt::print("{:<14}{}: median {:.2f} ms, p99 {:.2f} ms, longest {:.2f} ms\n", name,
                 times.size(), times[times.size() / 2], times[times.size() * 99 / 100],
                 times.back());
    }
  }

  /// A tag that goes on with `next`, or else ends the session.
  void* then(const Handle& client, void (Load::*next)(const Handle&)) {
    return ipc::whenDone(
        [=, this](bool succeeded) { succeeded ? (this->*next)(client) : finish(client); });
  }

  void startSession() {
    if (started_ == std::max(options_.sessions, options_.clients)) {
      return;
    }
    const auto client = std::make_shared<Client>();
    client->rest = scripts_[started_ % scripts_.size()];
    client->stream = stubs_[started_ % stubs_.size()].PrepareCall(&client->context,
                                                                  ipc::kSessionMethod, &queue_);
    ++started_;
    client->stream->StartCall(then(client, &Load::awaitTurn));
  }

  void awaitTurn(const Handle& client) {
    if (client->rest.empty()) {
      client->stream->WritesDone(then(client, &Load::finish));
    } else if (options_.rate > 0 && client->rest.front().isRequest) {
      const auto gap = std::chrono::duration<double>(1 / options_.rate);
      nextTurn_ = std::max(nextTurn_ + std::chrono::duration_cast<Clock::duration>(gap),
                           Clock::now() - std::chrono::milliseconds(2));
      client->alarm.Set(&queue_, nextTurn_, then(client, &Load::send));
    } else {
      send(client);
    }
  }

  void send(const Handle& client) {
    const Message& message = client->rest.front();
    client->sinceRequest.lap();
    client->stream->Write(message.bytes,
                          then(client, message.isRequest ? &Load::awaitReply : &Load::advance));
  }

  void awaitReply(const Handle& client) {
    client->stream->Read(&client->reply, then(client, &Load::count));
  }

  void count(const Handle& client) {
    const double milliseconds = client->sinceRequest.lap();
    wire::Reply reply;
    failed_ += reply.ParseFromString(ipc::toString(client->reply)) && reply.has_blob() ? 0 : 1;
    (reply.from_cache() ? hits_ : others_).push_back(milliseconds);
    advance(client);
  }

  void advance(const Handle& client) {
    client->rest = client->rest.subspan(1);
    awaitTurn(client);
  }

  void finish(const Handle& client) {
    lost_ += std::ranges::count_if(client->rest, &Message::isRequest);
    client->stream->Finish(&client->status, ipc::whenDone([=, this](bool) {
      if (!client->status.ok() && firstError_.empty()) {
        firstError_ = fmt::format(", the first with {:?}", client->status.error_message());
      }
      startSession();
      if (++ended_ == started_) {
        queue_.Shutdown();
      }
    }));
  }

  const LoadOptions& options_;
  std::vector<Script> scripts_;
  grpc::CompletionQueue queue_;
  std::vector<grpc::GenericStub> stubs_;
  Clock::time_point nextTurn_;
  uint32_t started_ = 0;
  uint32_t ended_ = 0;
  uint64_t failed_ = 0;
  uint64_t lost_ = 0;
  std::string firstError_;
  /// In milliseconds.
  std::vector<double> hits_;
  std::vector<double> others_;
};

}  // namespace

int runLoad(const std::string& daemonSocket, const LoadOptions& options) {
  return Load(daemonSocket, options).run();
}

}  // namespace tierup::server
