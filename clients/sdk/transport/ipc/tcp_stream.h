// A client's TCP connection, with TLS if it asks, for what is not gRPC. Errors are
// std::runtime_error. The process must ignore SIGPIPE.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/fd.h"

struct ssl_st;
struct ssl_ctx_st;

namespace tierup::ipc {

struct Timeout : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct HangUp : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The peer's certificate does not pass. The text is OpenSSL's reason.
struct UntrustedPeer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How long one step may wait.
struct Patience {
  Clock::duration step{};
  /// A descriptor that ends the wait once it is readable.
  int interrupt = -1;
};

/// Whom a client trusts, and who it is.
class TlsContext {
 public:
  /// With no authority, the system's are trusted. The certificate and its key are optional.
  explicit TlsContext(const TlsFiles& files);
  [[nodiscard]] ssl_ctx_st* get() const { return context_.get(); }

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

/// The numeric addresses of a name. It blocks.
std::vector<std::string> resolveHost(const std::string& host);

class TcpStream {
 public:
  TcpStream(const std::string& numericHost, const std::string& port, Patience patience);

  /// The peer's certificate must name the host. `protocols` is a list for ALPN.
  void startTls(const TlsContext& context, const std::string& host,
                std::string_view protocols = {});

  /// Gives how many bytes went, without waiting.
  size_t write(std::string_view bytes);
  /// What has come, without waiting. Throws HangUp at the end of the stream.
  std::string read();
  /// Waits for `poll` events. Throws Timeout.
  void await(int events) const;
  [[nodiscard]] int fd() const { return socket_.get(); }

 private:
  /// For the result of a call that failed. Throws unless it only has to wait, and gives for what.
  [[nodiscard]] int awaitedAfter(int result) const;

  Patience patience_;
  Fd socket_;
  std::shared_ptr<ssl_st> tls_;
};

}  // namespace tierup::ipc
