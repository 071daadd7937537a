/* A Lua module that keeps freeing the low descriptors, and taking them for a file of its own. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

enum { kFirst = 3, kEnd = 64 };

static int file;
static bool holdsAll;
static atomic_int faults;

/* A number that it holds must still be open, and one that it has freed must still be free. */
static void takeOrFree(int unused) {
  (void)unused;
  const int error = errno;
  for (int number = kFirst; number < kEnd; ++number) {
    if (holdsAll) {
      faults += close(number) != 0;
    } else {
      faults += fcntl(number, F_GETFD) >= 0;
      faults += dup2(file, number) < 0;
    }
  }
  holdsAll = !holdsAll;
  errno = error;
}

static void openFile(void) {
  file = fcntl(memfd_create("thief", 0), F_DUPFD, kEnd);
  faults += pwrite(file, "content", 7, 0) < 0;
  for (int number = kFirst; number < kEnd; ++number) {
    close(number);
  }
}

static void* loop(void* unused) {
  for (;;) {
    takeOrFree(0);
  }
  return unused;
}

static int startThread(lua_State* L) {
  openFile();
  pthread_t thread;
  return pthread_create(&thread, NULL, loop, NULL) != 0 ? luaL_error(L, "no thread") : 0;
}

static int startTimer(lua_State* L) {
  openFile();
  const struct sigaction action = {.sa_handler = takeOrFree, .sa_flags = SA_RESTART};
  const struct itimerval often = {{.tv_usec = 250}, {.tv_usec = 250}};
  sigaction(SIGALRM, &action, NULL);
  return setitimer(ITIMER_REAL, &often, NULL) != 0 ? luaL_error(L, "no timer") : 0;
}

/* The descriptors that others opened or closed, and the bytes of the file that they used. */
static int harm(lua_State* L) {
  lua_pushinteger(L, faults);
  lua_pushinteger(L, lseek(file, 0, SEEK_CUR));
  return 2;
}

/* NOLINTNEXTLINE(readability-identifier-naming): Lua's name */
int luaopen_thief(lua_State* L) {
  static const luaL_Reg kFunctions[] = {
      {"start_thread", startThread}, {"start_timer", startTimer}, {"harm", harm}, {NULL, NULL}};
  luaL_newlib(L, kFunctions);
  return 1;
}
