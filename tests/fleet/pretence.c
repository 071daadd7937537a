// Preloaded into a daemon. While the file that PRETEND_PAST names exists, it is ten days earlier.
#include <stdlib.h>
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
