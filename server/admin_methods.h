// The gRPC paths of admin.proto's methods.
#pragma once

namespace tierup::server {

inline constexpr const char* kGetStatusMethod = "/tierup.admin.Admin/GetStatus";
inline constexpr const char* kListProgramsMethod = "/tierup.admin.Admin/ListPrograms";
inline constexpr const char* kClearCacheMethod = "/tierup.admin.Admin/ClearCache";
inline constexpr const char* kClearSharedCacheMethod = "/tierup.admin.Admin/ClearSharedCache";
inline constexpr const char* kStopMethod = "/tierup.admin.Admin/Stop";

}  // namespace tierup::server
