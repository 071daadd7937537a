#include "server/cache/disk_cache.h"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Transaction.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <utility>

#include "server/cache/folder.h"
#include "server/cache/key.h"
#include "server/cache/seal.h"
#include "server/private_file.h"

namespace tierup::server {
namespace {

constexpr int kFormatVersion = 1;
/// For another process's write. A longer wait would cost more than the compile.
constexpr int kBusyMilliseconds = 50;
constexpr std::chrono::system_clock::duration kLongUnused = std::chrono::weeks(1);

/// Triggers keep it, so it stays right when release 081fb76 writes to the file, whose format is
/// still 1. Their statements have no conflict clause, which the outer statement's would override.
constexpr const char* kAddShares = R"(BEGIN IMMEDIATE;
  CREATE TABLE IF NOT EXISTS shares (tenant TEXT PRIMARY KEY, bytes INTEGER);
  CREATE INDEX IF NOT EXISTS entries_by_tenant ON entries (lower(hex(substr(key, 33))), used);
  CREATE TRIGGER IF NOT EXISTS entry_comes BEFORE INSERT ON entries BEGIN
    DELETE FROM entries WHERE key = new.key;
    INSERT INTO shares SELECT lower(hex(substr(new.key, 33))), 0 WHERE NOT EXISTS
      (SELECT 1 FROM shares WHERE tenant = lower(hex(substr(new.key, 33))));
    UPDATE shares SET bytes = bytes + ifnull(length(new.value), 0)
      WHERE tenant = lower(hex(substr(new.key, 33)));
  END;
  CREATE TRIGGER IF NOT EXISTS entry_goes AFTER DELETE ON entries BEGIN
    UPDATE shares SET bytes = bytes - ifnull(length(old.value), 0)
      WHERE tenant = lower(hex(substr(old.key, 33)));
    DELETE FROM shares WHERE tenant = lower(hex(substr(old.key, 33))) AND bytes <= 0;
  END;
  DELETE FROM shares;
  INSERT INTO shares
    SELECT lower(hex(substr(key, 33))), total(length(value)) FROM entries GROUP BY 1;
  COMMIT)";

/// What is in the file gets run, so nobody else may write it, or a log that SQLite would replay.
void requireTrusted(const std::filesystem::path& path) {
  requireNoOtherWriter(path.parent_path());
  // SQLite keeps its logs beside the target of a link.
  const std::filesystem::path target = std::filesystem::weakly_canonical(path);
  requireNoOtherWriter(target.parent_path());
  for (const char* suffix : kCacheFileSuffixes) {
    requireNoOtherWriter(target.string() + suffix);
  }
}

int64_t now() { return std::chrono::system_clock::now().time_since_epoch().count(); }

void bindBytes(SQLite::Statement& statement, int index, const std::string& bytes) {
  statement.bindNoCopy(index, bytes.data(), static_cast<int>(bytes.size()));
}

uint64_t bytesInUse(SQLite::Database& database) {
  const auto number = [&](const char* pragma) { return database.execAndGet(pragma).getInt64(); };
  return (number("PRAGMA page_count") - number("PRAGMA freelist_count")) *
         number("PRAGMA page_size");
}

uint64_t shareOf(SQLite::Database& database, const std::string& tenant) {
  SQLite::Statement select(database, "SELECT bytes FROM shares WHERE tenant = ?");
  select.bind(1, tenant);
  return select.executeStep() ? select.getColumn(0).getInt64() : 0;
}

/// This and the next give whether they changed anything.
bool dropOldestOf(SQLite::Database& database, const std::string& tenant) {
  SQLite::Statement oldest(database, R"(DELETE FROM entries WHERE rowid =
    (SELECT rowid FROM entries WHERE lower(hex(substr(key, 33))) = ? ORDER BY used LIMIT 1))");
  oldest.bind(1, tenant);
  // Damage can leave a share with no entries.
  SQLite::Statement share(database, "DELETE FROM shares WHERE tenant = ?");
  share.bind(1, tenant);
  return oldest.exec() > 0 || share.exec() > 0;
}

bool dropForRoom(SQLite::Database& database) {
  SQLite::Statement oldest(database,
                           "DELETE FROM entries WHERE used = (SELECT min(used) FROM entries) "
                           "AND (used < ? OR NOT EXISTS (SELECT 1 FROM shares))");
  oldest.bind(1, now() - kLongUnused.count());
  if (oldest.exec() > 0) {
    return true;
  }
  SQLite::Statement largest(database, "SELECT tenant FROM shares ORDER BY bytes DESC LIMIT 1");
  if (!largest.executeStep()) {
    return false;
  }
  const std::string tenant = largest.getColumn(0).getString();
  largest.reset();
  return dropOldestOf(database, tenant);
}

/// Whether the path no longer leads to its file, as when someone has replaced a damaged one.
bool hasMoved(const SQLite::Database& database) {
  int moved = 0;
  sqlite3_file_control(database.getHandle(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

}  // namespace

DiskCache::DiskCache(const std::string& folder, uint64_t capacity, uint64_t quota)
    : path_(cacheFileIn(folder)),
      isOnNetwork_(isOnNetwork(folder)),
      capacity_(capacity),
      quota_(quota) {}

DiskCache::~DiskCache() = default;

template <typename Work>
void DiskCache::attempt(Connection& connection, const Work& work) {
  const std::scoped_lock lock(connection.mutex);
  std::unique_ptr<SQLite::Database>& database = connection.database;
  try {
    requireTrusted(path_);
    if (!database || hasMoved(*database)) {
      database.reset();
      database = open();
    }
    work(*database);
  } catch (const SQLite::Exception& fault) {
    const int code = fault.getErrorCode();
    if (code != SQLITE_BUSY || &connection == &writer_) {
      setProblem(path_ + ": " + fault.what());
    }
    // SQLITE_ERROR is a table that is not as we made it.
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR) {
      database.reset();
      removeCacheFile(path_);
    }
  } catch (const std::runtime_error& fault) {
    setProblem(fault.what());
  }
}

std::unique_ptr<SQLite::Database> DiskCache::open() {
  const std::scoped_lock lock(opening_);
  mknod(path_.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  auto database =
      std::make_unique<SQLite::Database>(path_, SQLite::OPEN_READWRITE, kBusyMilliseconds);
  const int version = database->execAndGet("PRAGMA user_version").getInt();
  if (version > kFormatVersion) {
    throw std::runtime_error(path_ + " is not used, since a later version of Tierup wrote it");
  }
  // The log survives a killed process. After a power cut, the seals catch what it does not.
  database->exec("PRAGMA synchronous = OFF; PRAGMA cache_size = -512");
  // A mapped file whose server fails raises SIGBUS.
  database->exec(isOnNetwork_ ? "PRAGMA journal_mode = TRUNCATE" : "PRAGMA journal_mode = WAL");
  if (version < kFormatVersion) {
    database->exec(R"(BEGIN IMMEDIATE;
      CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, used INTEGER, value BLOB);
      CREATE INDEX IF NOT EXISTS entries_by_use ON entries (used);
      PRAGMA user_version = 1;
      COMMIT)");
  }
  if (!database->tableExists("shares")) {
    database->exec(kAddShares);
  }
  return database;
}

std::optional<std::string> DiskCache::find(const std::string& key) {
  std::optional<std::string> value;
  attempt(reader_, [&](SQLite::Database& database) {
    SQLite::Statement select(database, "SELECT value FROM entries WHERE key = ?");
    bindBytes(select, 1, key);
    if (select.executeStep()) {
      value = unseal("", key, select.getColumn(0).getString());
    }
  });
  return value;
}

void DiskCache::insert(const std::string& key, const std::string& value) {
  if (value.size() > std::min(capacity_, quota_)) {
    return;
  }
  const std::string entry = seal("", key, value);
  attempt(writer_, [&](SQLite::Database& database) {
    SQLite::Transaction transaction(database);
    SQLite::Statement insert(database, "INSERT OR REPLACE INTO entries VALUES (?, ?, ?)");
    bindBytes(insert, 1, key);
    insert.bind(2, now());
    bindBytes(insert, 3, entry);
    insert.exec();
    const std::string tenant = toHex(tenantTagOf(key));
    const auto isOverQuota = [&] {
      return quota_ < capacity_ && shareOf(database, tenant) > quota_;
    };
    const auto isFull = [&] { return bytesInUse(database) > capacity_; };
    if (isOverQuota() || isFull()) {
      writeUses(database);
    }
    while (isOverQuota() && dropOldestOf(database, tenant)) {
    }
    while (isFull() && dropForRoom(database)) {
    }
    transaction.commit();
    setProblem("");
  });
}

void DiskCache::noteUse(const std::string& key) {
  // For a file that takes no writes.
  constexpr size_t kMostUses = 100'000;
  const std::scoped_lock lock(mutex_);
  if (uses_.size() < kMostUses) {
    uses_[key] = now();
  }
}

void DiskCache::saveUses() {
  if (const std::scoped_lock lock(mutex_); uses_.empty()) {
    return;
  }
  attempt(writer_, [&](SQLite::Database& database) {
    SQLite::Transaction transaction(database);
    writeUses(database);
    transaction.commit();
  });
}

void DiskCache::writeUses(SQLite::Database& database) {
  std::unique_lock lock(mutex_);
  const auto uses = std::exchange(uses_, {});
  lock.unlock();
  SQLite::Statement touch(database, "UPDATE entries SET used = ?1 WHERE key = ?2 AND used < ?1");
  for (const auto& [key, time] : uses) {
    touch.bind(1, time);
    bindBytes(touch, 2, key);
    touch.exec();
    touch.reset();
  }
}

void DiskCache::clear() {
  attempt(writer_, [&](SQLite::Database& database) {
    database.exec(
        "DELETE FROM entries; DELETE FROM shares; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
    setProblem("");
  });
}

DiskCache::Usage DiskCache::usage() {
  Usage usage;
  attempt(reader_, [&](SQLite::Database& database) {
    usage.entries = database.execAndGet("SELECT count(*) FROM entries").getInt64();
    usage.bytes = bytesInUse(database);
    for (SQLite::Statement shares(database, "SELECT tenant, bytes FROM shares");
         shares.executeStep();) {
      usage.shares[shares.getColumn(0).getString()] = shares.getColumn(1).getInt64();
    }
  });
  return usage;
}

std::string DiskCache::problem() {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

void DiskCache::setProblem(std::string problem) {
  const std::scoped_lock lock(mutex_);
  problem_ = std::move(problem);
}

}  // namespace tierup::server
