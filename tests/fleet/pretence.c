// Preloaded into a daemon or into openssl, to which it shows another world:
//
//   PRETEND_PAST   while this file exists, it is ten days earlier
//   PRETEND_DAYS   it is this many days later
//   PRETEND_STUCK  while this file exists, the cache file takes no writes
//   PRETEND_NFS    paths that start with this are on NFS
//   PRETEND_HOST   the machine's name
#define _GNU_SOURCE
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

static int holds(const char* variable) {
  const char* mark = getenv(variable);
  return mark != NULL && access(mark, F_OK) == 0;
}

// Only SQLite calls it.
ssize_t pwrite64(int fd, const void* buf, size_t n, off64_t offset) {
  while (holds("PRETEND_STUCK")) {
    usleep(1000);
  }
  return syscall(SYS_pwrite64, fd, buf, n, offset);
}

time_t time(time_t* timer) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const char* days = getenv("PRETEND_DAYS");
  now.tv_sec +=
      ((days != NULL ? strtol(days, NULL, 10) : 0) - (holds("PRETEND_PAST") ? 10 : 0)) * 24 * 3600;
  if (timer != NULL) {
    *timer = now.tv_sec;
  }
  return now.tv_sec;
}

int statfs(const char* file, struct statfs* buf) {
  const char* mount = getenv("PRETEND_NFS");
  const int result = (int)syscall(SYS_statfs, file, buf);
  if (result == 0 && mount != NULL && strncmp(file, mount, strlen(mount)) == 0) {
    buf->f_type = NFS_SUPER_MAGIC;
  }
  return result;
}

int gethostname(char* name, size_t len) {
  const char* host = getenv("PRETEND_HOST");
  return snprintf(name, len, "%s", host != NULL ? host : "localhost") < 0 ? -1 : 0;
}
