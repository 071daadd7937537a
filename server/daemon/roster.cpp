#include "server/daemon/roster.h"

#include <fmt/format.h>

#include <algorithm>

#include "regions/invalid_input.h"
#include "server/cache/seal.h"

namespace tierup::server {
namespace {

/// Past this, those with no client are forgotten, which bounds the metrics too.
constexpr size_t kMostTenants = 1000;
constexpr size_t kTagSize = 8;

}  // namespace

std::shared_ptr<Roster::Tenant> Roster::tenantOf(const Caller& caller) {
  const std::string tag =
      caller.tenant.empty() ? "" : digestOf({caller.tenant}).substr(0, kTagSize);
  if (const auto known = tenants_.find(tag); known != tenants_.end()) {
    if (known->second->identity != caller.tenant) {
      throw InvalidInput("another tenant has the same hash: change the certificate's names");
    }
    return known->second;
  }
  if (tenants_.size() >= kMostTenants) {
    std::erase_if(tenants_, [](const auto& each) { return each.second.use_count() == 1; });
  }
  const auto tenant = std::make_shared<Tenant>(Tenant{caller.tenant, tag});
  const bool isNameTaken = std::ranges::any_of(
      tenants_, [&](const auto& each) { return each.second->counts.name() == caller.tenantName; });
  tenant->counts.set_name(caller.tenantName + (isNameTaken ? '#' + toHex(tag) : ""));
  tenant->counts.set_tag(toHex(tag));
  return tenants_[tag] = tenant;
}

std::shared_ptr<Roster::Client> Roster::arrive(const Caller& caller) {
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Tenant> tenant = tenantOf(caller);
  admin::Tenant& counts = tenant->counts;
  const size_t tenants = tenantsWithClients_ + (counts.clients() == 0 ? 1 : 0);
  if (!limit_.admits(counts.clients(), clients_.size(), tenants)) {
    counts.set_refused_sessions(counts.refused_sessions() + 1);
    throw InvalidInput(counts.clients() >= limit_.quota
                           ? fmt::format("the tenant has its quota of {} clients", limit_.quota)
                           : fmt::format("the daemon has its limit of {} clients", limit_.total),
                       true);
  }
  tenantsWithClients_ = tenants;
  counts.set_clients(counts.clients() + 1);
  const auto client = std::make_shared<Client>(Client{ClientId{++lastId_}, tenant});
  client->counts.set_id(lastId_);
  client->counts.set_address(caller.address);
  client->counts.set_pid(caller.process);
  return clients_[client->id] = client;
}

void Roster::depart(const Client& client) {
  const std::scoped_lock lock(mutex_);
  admin::Tenant& counts = client.tenant->counts;
  counts.set_clients(counts.clients() - 1);
  tenantsWithClients_ -= counts.clients() == 0 ? 1 : 0;
  clients_.erase(client.id);
}

bool Roster::has(ClientId client) const {
  const std::scoped_lock lock(mutex_);
  return clients_.contains(client);
}

size_t Roster::size() const {
  const std::scoped_lock lock(mutex_);
  return clients_.size();
}

void Roster::countCompile(const std::string& tenantTag, double seconds) {
  const std::scoped_lock lock(mutex_);
  if (const auto tenant = tenants_.find(tenantTag); tenant != tenants_.end()) {
    admin::Tenant& counts = tenant->second->counts;
    counts.set_compile_seconds(counts.compile_seconds() + seconds);
  }
}

void Roster::describeTenants(admin::Status& status,
                             const std::optional<std::string>& viewer) const {
  const std::scoped_lock lock(mutex_);
  status.mutable_activity()->set_clients(clients_.size());
  status.mutable_activity()->set_sessions(lastId_);
  for (const auto& [tag, tenant] : tenants_) {
    if (!viewer || tenant->identity == *viewer) {
      *status.add_tenants() = tenant->counts;
    }
  }
}

admin::Programs Roster::programs(const std::optional<std::string>& viewer) const {
  admin::Programs programs;
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  for (const auto& [id, client] : clients_) {
    if (!viewer || client->tenant->identity == *viewer) {
      admin::Program& program = *programs.add_programs() = client->counts;
      program.set_tenant(client->tenant->counts.name());
      program.set_age_seconds(std::chrono::duration<double>(now - client->arrival).count());
    }
  }
  return programs;
}

}  // namespace tierup::server
