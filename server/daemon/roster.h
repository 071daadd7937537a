// Who is connected, and what each program and tenant has asked for.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/admin.pb.h"
#include "server/daemon/fair_share.h"
#include "server/daemon/job_queue.h"

namespace tierup::server {

/// What is known of a call before its first message.
struct Caller {
  /// The tenant, as cache keys have it, and as people see it. The first is empty on the Unix
  /// socket.
  std::string tenant;
  std::string tenantName = "local";
  std::string address = "local";
  /// As the relay says; 0 if it does not.
  uint32_t process = 0;
};

/// Thread-safe.
class Roster {
 public:
  struct Tenant {
    std::string identity;
    /// See cache/key.h.
    std::string tag;
    /// Only the roster touches this.
    admin::Tenant counts;
  };

  struct Client {
    ClientId id{};
    std::shared_ptr<Tenant> tenant;
    std::chrono::steady_clock::time_point arrival = std::chrono::steady_clock::now();
    /// Only the roster touches this.
    admin::Program counts;
  };

  explicit Roster(SharedLimit limit) : limit_(limit) {}

  /// Throws InvalidInput if there are too many clients.
  std::shared_ptr<Client> arrive(const Caller& caller);
  void depart(const Client& client);
  [[nodiscard]] bool has(ClientId client) const;
  [[nodiscard]] size_t size() const;

  /// Calls `change(admin::Program&, admin::Tenant&)` under the lock.
  template <typename Change>
  void update(Client& client, const Change& change) {
    const std::scoped_lock lock(mutex_);
    change(client.counts, client.tenant->counts);
  }
  void countCompile(const std::string& tenantTag, double seconds);

  /// With a viewer, these two give only what is that tenant's.
  void describeTenants(admin::Status& status, const std::optional<std::string>& viewer) const;
  [[nodiscard]] admin::Programs programs(const std::optional<std::string>& viewer) const;

 private:
  std::shared_ptr<Tenant> tenantOf(const Caller& caller);

  const SharedLimit limit_;
  mutable std::mutex mutex_;
  /// By tag.
  std::map<std::string, std::shared_ptr<Tenant>> tenants_;
  size_t tenantsWithClients_ = 0;
  std::map<ClientId, std::shared_ptr<Client>> clients_;
  uint64_t lastId_ = 0;
};

}  // namespace tierup::server
