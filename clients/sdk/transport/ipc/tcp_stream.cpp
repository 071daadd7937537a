#include "clients/sdk/transport/ipc/tcp_stream.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "clients/sdk/transport/ipc/error.h"

namespace tierup::ipc {
namespace {

constexpr const char* kClosed = "the server closed the connection";

std::string takeTlsError() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_GET_LIB(code) == ERR_LIB_SYS) {
    return describeError(ERR_GET_REASON(code));
  }
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "an unknown error";
}

std::shared_ptr<addrinfo> lookUp(const std::string& host, const char* port, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port, &hints, &found); error != 0) {
    throw std::runtime_error("cannot look up " + host + ": " + gai_strerror(error));
  }
  return {found, freeaddrinfo};
}

}  // namespace

TlsContext::TlsContext(const TlsFiles& files)
    : context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free) {
  const auto require = [](int result, const std::string& subject) {
    if (result != 1) {
      throw std::runtime_error("cannot use " + subject + ": " + takeTlsError());
    }
  };
  require(context_ ? 1 : 0, "TLS");
  SSL_CTX_set_min_proto_version(get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_mode(get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_options(get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  // Without this, OpenSSL would ask the terminal for a password.
  SSL_CTX_set_default_passwd_cb(get(), [](char*, int, int, void*) { return 0; });
  if (files.authority.empty()) {
    require(SSL_CTX_set_default_verify_paths(get()), "the system's authorities");
  } else {
    require(SSL_CTX_load_verify_locations(get(), files.authority.c_str(), nullptr),
            files.authority);
  }
  if (!files.certificate.empty()) {
    require(SSL_CTX_use_certificate_chain_file(get(), files.certificate.c_str()),
            files.certificate);
    require(SSL_CTX_use_PrivateKey_file(get(), files.key.c_str(), SSL_FILETYPE_PEM), files.key);
  }
}

std::vector<std::string> resolveHost(const std::string& host) {
  std::vector<std::string> addresses;
  const std::shared_ptr<addrinfo> found = lookUp(host, nullptr, 0);
  for (const addrinfo* each = found.get(); each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    addresses.emplace_back(text.data());
  }
  return addresses;
}

TcpStream::TcpStream(const std::string& numericHost, const std::string& port, Patience patience)
    : patience_(patience) {
  const auto address = lookUp(numericHost, port.c_str(), AI_NUMERICHOST | AI_NUMERICSERV);
  socket_ = Fd(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket_ ||
      (connect(fd(), address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)) {
    throwCannot("connect");
  }
  await(POLLOUT);
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(fd(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) {
    throwCannot("connect", error);
  }
  const int on = 1;
  setsockopt(fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

void TcpStream::startTls(const TlsContext& context, const std::string& host,
                         std::string_view protocols) {
  tls_ = {SSL_new(context.get()), SSL_free};
  SSL* tls = tls_.get();
  if (tls == nullptr || SSL_set_fd(tls, fd()) != 1 ||
      (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) != 1 &&
       (SSL_set1_host(tls, host.c_str()) != 1 ||
        SSL_set_tlsext_host_name(tls, host.c_str()) != 1))) {
    throw std::runtime_error("cannot start TLS: " + takeTlsError());
  }
  SSL_set_alpn_protos(tls, reinterpret_cast<const unsigned char*>(protocols.data()),
                      protocols.size());
  for (;;) {
    ERR_clear_error();
    const int result = SSL_connect(tls);
    if (result == 1) {
      return;
    }
    if (const long verdict = SSL_get_verify_result(tls); verdict != X509_V_OK) {
      throw UntrustedPeer(X509_verify_cert_error_string(verdict));
    }
    await(awaitedAfter(result));
  }
}

size_t TcpStream::write(std::string_view bytes) {
  ERR_clear_error();
  const ssize_t count = tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                             : send(fd(), bytes.data(), bytes.size(), 0);
  if (count > 0) {
    return count;
  }
  static_cast<void>(awaitedAfter(static_cast<int>(count)));
  return 0;
}

std::string TcpStream::read() {
  // A whole TLS record, so that none of it waits where `poll` does not see it.
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> buffer{};
  ERR_clear_error();
  const ssize_t count = tls_ ? SSL_read(tls_.get(), buffer.data(), buffer.size())
                             : recv(fd(), buffer.data(), buffer.size(), 0);
  if (count > 0) {
    return {buffer.data(), static_cast<size_t>(count)};
  }
  static_cast<void>(awaitedAfter(static_cast<int>(count)));
  return {};
}

void TcpStream::await(int events) const {
  std::array<pollfd, 2> watched{{{.fd = fd(), .events = static_cast<short>(events)},
                                 {.fd = patience_.interrupt, .events = POLLIN}}};
  const Clock::time_point deadline = Clock::now() + patience_.step;
  while (poll(watched.data(), watched.size(), millisecondsUntil(deadline)) < 0 && errno == EINTR) {
  }
  if (watched[0].revents == 0) {
    throw Timeout("the server does not answer");
  }
}

int TcpStream::awaitedAfter(int result) const {
  if (!tls_) {
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) {
      return POLLIN | POLLOUT;
    }
    throw HangUp(result == 0 ? kClosed : describeError(errno));
  }
  switch (SSL_get_error(tls_.get(), result)) {
    case SSL_ERROR_WANT_READ:
      return POLLIN;
    case SSL_ERROR_WANT_WRITE:
      return POLLOUT;
    case SSL_ERROR_SYSCALL:
    case SSL_ERROR_ZERO_RETURN:
      throw HangUp(kClosed);
    default:
      throw std::runtime_error(takeTlsError());
  }
}

}  // namespace tierup::ipc
