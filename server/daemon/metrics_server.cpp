#include "server/daemon/metrics_server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cstdint>
#include <regex>

#include "clients/sdk/transport/ipc/error.h"

namespace tierup::server {
namespace {

constexpr int kTimeoutSeconds = 2;
constexpr ssize_t kMostHeaderBytes = 16384;

/// Empty, with errno set, on failure.
ipc::Fd listenAt(const std::string& host, const std::string& port) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) {
    errno = EADDRNOTAVAIL;
    return {};
  }
  const std::shared_ptr<addrinfo> address(found, freeaddrinfo);
  ipc::Fd listener(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!listener) {
    return {};
  }
  const int on = 1;
  const int off = 0;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  const bool listens = bind(listener.get(), address->ai_addr, address->ai_addrlen) == 0 &&
                       listen(listener.get(), SOMAXCONN) == 0;
  return listens ? std::move(listener) : ipc::Fd();
}

ipc::Fd openPort(const std::string& address) {
  std::smatch parts;
  if (!std::regex_match(address, parts, std::regex(R"((?:(?:\[(.+)\]|([^:]*)):)?(\d{1,5}))")) ||
      std::stoi(parts[3]) > UINT16_MAX) {
    throw std::runtime_error("--metrics must be IP:PORT, [IPv6]:PORT or :PORT, not " + address);
  }
  const std::string host = parts[1].matched ? parts[1] : parts[2];
  ipc::Fd listener = listenAt(host.empty() ? "::" : host, parts[3]);
  if (!listener && host.empty() && errno != EADDRINUSE) {
    listener = listenAt("0.0.0.0", parts[3]);
  }
  if (!listener) {
    throw std::runtime_error(
        "cannot serve metrics on " + address + ": " +
        (errno == EADDRINUSE ? "the port is in use" : ipc::describeError(errno)));
  }
  return listener;
}

void respond(evhttp_request* request, int status, const std::string& body) {
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                    "text/plain; version=0.0.4");
  evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  evhttp_send_reply(request, status, nullptr, nullptr);
}

}  // namespace

MetricsServer::MetricsServer(const std::string& address, Pages pages)
    : pages_(std::move(pages)),
      stopped_(eventfd(0, EFD_CLOEXEC)),
      loop_(event_base_new(), event_base_free) {
  ipc::Fd listener = openPort(address);
  if (!loop_ || !stopped_) {
    ipc::throwCannot("serve metrics");
  }
  // Both kinds of address have the port in the same place.
  sockaddr_in6 bound{};
  socklen_t size = sizeof bound;
  getsockname(listener.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  port_ = ntohs(bound.sin6_port);
  const auto stop = [](int, short, void* loop) {
    event_base_loopbreak(static_cast<event_base*>(loop));
  };
  stopper_ = {event_new(loop_.get(), stopped_.get(), EV_READ, stop, loop_.get()), event_free};
  event_add(stopper_.get(), nullptr);
  server_ = {evhttp_new(loop_.get()), evhttp_free};
  evhttp_set_allowed_methods(server_.get(), EVHTTP_REQ_GET);
  evhttp_set_timeout(server_.get(), kTimeoutSeconds);
  evhttp_set_max_headers_size(server_.get(), kMostHeaderBytes);
  evhttp_set_max_body_size(server_.get(), 0);
  evhttp_set_gencb(
      server_.get(),
      [](evhttp_request* request, void* self) {
        static_cast<MetricsServer*>(self)->answer(request);
      },
      this);
  evhttp_accept_socket(server_.get(), listener.release());
  thread_ = std::jthread([this] { event_base_dispatch(loop_.get()); });
}

MetricsServer::~MetricsServer() { eventfd_write(stopped_.get(), 1); }

void MetricsServer::answer(evhttp_request* request) const {
  const char* given = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  const std::string_view path = given != nullptr ? given : "";
  if (path == "/metrics") {
    respond(request, HTTP_OK, pages_.metrics());
  } else if (path != "/healthz") {
    respond(request, HTTP_NOTFOUND, "there are only /metrics and /healthz\n");
  } else if (const std::string reason = pages_.unreadiness(); !reason.empty()) {
    respond(request, HTTP_SERVUNAVAIL, reason + '\n');
  } else {
    respond(request, HTTP_OK, "ok\n");
  }
}

}  // namespace tierup::server
