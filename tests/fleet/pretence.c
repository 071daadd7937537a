// Preloaded into a daemon, to which it shows another world:
//
//   PRETEND_PAST   while this file exists, it is ten days earlier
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

time_t time(time_t* timer) {
  const char* mark = getenv("PRETEND_PAST");
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (mark != NULL && access(mark, F_OK) == 0) {
    now.tv_sec -= 10L * 24 * 3600;
  }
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
