#include "clients/sdk/code/using_loader.h"

#include <pthread.h>

#include <chrono>
#include <memory>
#include <shared_mutex>

namespace tierup::sdk {
namespace {

std::shared_timed_mutex users;
thread_local bool hasKeptUsersOut = false;

void keepUsersOut() {
  // A constructor that forks holds the lock that they wait for, and they then hold none.
  hasKeptUsersOut = users.try_lock_for(std::chrono::seconds(2));
}

void letUsersIn() {
  if (hasKeptUsersOut) {
    users.unlock();
  }
}

/// Before any thread can be a user. The lock knows its owner by an id that the child does not have.
[[maybe_unused]] const int kRegistered =
    pthread_atfork(keepUsersOut, letUsersIn, [] { std::construct_at(&users); });

}  // namespace

UsingLoader::UsingLoader() { users.lock_shared(); }
UsingLoader::~UsingLoader() { users.unlock_shared(); }

}  // namespace tierup::sdk
