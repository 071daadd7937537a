#include "server/failed_task.h"

#include <filesystem>
#include <fstream>
#include <map>

#include "server/private_file.h"

namespace tierup::server {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "tierup task\n";
constexpr size_t kMostFiles = 32;

void dropOldest(const fs::path& folder) {
  std::multimap<fs::file_time_type, fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".task") {
      files.emplace(entry.last_write_time(), entry.path());
    }
  }
  while (files.size() >= kMostFiles) {
    fs::remove(files.extract(files.begin()).mapped());
  }
}

}  // namespace

std::optional<std::string> saveFailedTask(const std::string& cacheFolder, const std::string& name,
                                          const worker::Task& task) try {
  const fs::path folder = fs::path(cacheFolder) / "failures";
  requireNoOtherWriter(cacheFolder);
  requireNoOtherWriter(folder);
  fs::create_directory(folder);
  fs::permissions(folder, fs::perms::owner_all);
  dropOldest(folder);
  std::string path = folder / (name + ".task");
  writePrivateFile(path, std::string(kMagic) + task.SerializeAsString());
  return path;
} catch (const std::runtime_error&) {
  return std::nullopt;
}

std::optional<worker::Task> readFailedTask(const std::string& path) {
  std::ifstream file(fs::is_regular_file(path) ? path : "", std::ios::binary);
  std::string start(kMagic.size(), '\0');
  if (!file.read(start.data(), std::ssize(start)) || start != kMagic) {
    return std::nullopt;
  }
  worker::Task task;
  if (!task.ParseFromIstream(&file)) {
    throw std::runtime_error(path + ": the task is cut short or damaged");
  }
  return task;
}

}  // namespace tierup::server
