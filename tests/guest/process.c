/* A Lua module that does to its process what a host may. It is C, so it loads no other library. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fenv.h>
#include <lauxlib.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

/* The kernel's headers may be older than the kernel. */
#define SET_MDWE 65

static int integer(lua_State* L, lua_Integer value) {
  lua_pushinteger(L, value);
  return 1;
}

static int argument(lua_State* L, int position) { return (int)luaL_checkinteger(L, position); }

static int check(lua_State* L, int result) {
  return result < 0 ? luaL_error(L, "%s", strerror(errno)) : integer(L, result);
}

/* With a true argument: whether an unwinder finds native code below this call, and a frame
 * below that. */
static int isNative(lua_State* L) {
  void* frames[64];
  const int count = lua_toboolean(L, 1) ? backtrace(frames, 64) : 0;
  int found = 0;
  for (int i = 0; i + 1 < count; ++i) {
    Dl_info place;
    found |= dladdr(frames[i], &place) != 0 && strstr(place.dli_fname, "/code-") != NULL;
  }
  lua_pushboolean(L, found);
  return 1;
}

static int closeDescriptors(lua_State* L) { return check(L, close_range(3, ~0U, 0)); }

/* Gives both ends. */
static int socketPair(lua_State* L) {
  int ends[2];
  check(L, socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
  return integer(L, ends[0]) + integer(L, ends[1]);
}

static int sendText(lua_State* L) {
  const char* text = luaL_checkstring(L, 2);
  return check(L, (int)write(argument(L, 1), text, strlen(text)));
}

static int receiveText(lua_State* L) {
  char text[64];
  const int size = (int)read(argument(L, 1), text, sizeof(text));
  check(L, size);
  lua_pushlstring(L, text, size);
  return 1;
}

static volatile sig_atomic_t arrivals[NSIG];

static void countArrival(int number) { arrivals[number] = arrivals[number] + 1; }

static int countSignal(lua_State* L) {
  const struct sigaction action = {.sa_handler = countArrival, .sa_flags = SA_RESTART};
  return check(L, sigaction(argument(L, 1), &action, NULL));
}

static int signalsCounted(lua_State* L) { return integer(L, arrivals[argument(L, 1)]); }

static int blockSignal(lua_State* L) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, argument(L, 1));
  return integer(L, pthread_sigmask(SIG_BLOCK, &set, NULL));
}

static int raiseSignal(lua_State* L) {
  const int number = argument(L, 1);
  return integer(L, number != 0 ? raise(number) : 0);
}

static int becomeSubreaper(lua_State* L) { return check(L, prctl(PR_SET_CHILD_SUBREAPER, 1L)); }
static int newPidNamespace(lua_State* L) { return check(L, unshare(CLONE_NEWPID)); }

static int forkProcess(lua_State* L) {
  fflush(NULL);
  return check(L, fork());
}

/* Runs a shell command, in a way that no client sees. */
static int spawn(lua_State* L) {
  char* const command[] = {"sh", "-c", (char*)luaL_checkstring(L, 1), NULL};
  pid_t child = 0;
  errno = posix_spawn(&child, "/bin/sh", NULL, NULL, command, environ);
  return check(L, errno != 0 ? -1 : child);
}

static void* idle(void* unused) {
  for (;;) {
    pause();
  }
  return unused;
}

static int startThread(lua_State* L) {
  pthread_t thread;
  return integer(L, pthread_create(&thread, NULL, idle, NULL));
}

/* For constructor.c. */
lua_State* loadingState;

static int loadLibrary(lua_State* L) {
  loadingState = L;
  lua_pushboolean(L, dlopen(luaL_checkstring(L, 1), RTLD_NOW | RTLD_GLOBAL) != NULL);
  return 1;
}

static int loaderError(lua_State* L) {
  lua_pushstring(L, dlerror());
  return 1;
}

/* Waits for this many children, or for all, and gives their number. */
static int reap(lua_State* L) {
  int count = 0;
  alarm(60);
  while (count != luaL_optinteger(L, 1, -1) && wait(NULL) > 0) {
    ++count;
  }
  alarm(0);
  return integer(L, count);
}

/* filter(calls, error, others): the listed calls give that error, or succeed for 0. All others do
 * the same with `others`, or end the process for -1. Standard output and error stay writable. */
static int filter(lua_State* L) {
  const unsigned listed =
      argument(L, 2) != 0 ? SECCOMP_RET_ERRNO | argument(L, 2) : SECCOMP_RET_ALLOW;
  const unsigned others = argument(L, 3) == 0  ? SECCOMP_RET_ALLOW
                          : argument(L, 3) > 0 ? SECCOMP_RET_ERRNO | argument(L, 3)
                                               : SECCOMP_RET_KILL_PROCESS;
  const struct sock_filter loadNumber = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0);
  struct sock_filter code[512] = {
      loadNumber,
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_write, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JGT, STDERR_FILENO, 1, 0),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
      loadNumber};
  unsigned short size = 6;
  for (int i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; ++i) {
    code[size++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, argument(L, -1), 0, 1);
    code[size++] = (struct sock_filter)BPF_STMT(BPF_RET, listed);
    lua_pop(L, 1);
  }
  code[size++] = (struct sock_filter)BPF_STMT(BPF_RET, others);
  const struct sock_fprog program = {size, code};
  check(L, prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
  return check(L, prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program));
}

/* Gives -1 on a kernel that cannot. */
static int denyWriteExecute(lua_State* L) { return integer(L, prctl(SET_MDWE, 1L, 0L, 0L, 0L)); }

/* Sets a soft limit, and gives the former one. */
static int setLimit(lua_State* L) {
  struct rlimit limit;
  check(L, getrlimit(argument(L, 1), &limit));
  const rlim_t former = limit.rlim_cur;
  limit.rlim_cur = (rlim_t)luaL_checkinteger(L, 2);
  check(L, setrlimit(argument(L, 1), &limit));
  return integer(L, (lua_Integer)former);
}

static int lockMemory(lua_State* L) { return check(L, mlockall(MCL_CURRENT | MCL_FUTURE)); }
static int changeUser(lua_State* L) { return check(L, setuid(argument(L, 1))); }
static int changeFolder(lua_State* L) { return check(L, chdir(luaL_checkstring(L, 1))); }
static int clearEnvironment(lua_State* L) { return check(L, clearenv()); }

static int setVariable(lua_State* L) {
  return check(L, setenv(luaL_checkstring(L, 1), luaL_checkstring(L, 2), 1));
}

static int environment(lua_State* L) {
  lua_newtable(L);
  for (int i = 0; environ[i] != NULL; ++i) {
    lua_pushstring(L, environ[i]);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int swapErrno(lua_State* L) {
  const int former = errno;
  errno = argument(L, 1);
  return integer(L, former);
}

/* The SSE unit's flags, masks, rounding mode and handling of denormals. */
static int swapFloatState(lua_State* L) {
  const unsigned former = _mm_getcsr();
  _mm_setcsr(argument(L, 1));
  return integer(L, former);
}

/* For the C library too, which asks the x87 unit. */
static int setRounding(lua_State* L) { return integer(L, fesetround((int)argument(L, 1))); }

/* NOLINTNEXTLINE(readability-identifier-naming): Lua's name */
int luaopen_process(lua_State* L) {
  static const luaL_Reg kFunctions[] = {{"is_native", isNative},
                                        {"close_descriptors", closeDescriptors},
                                        {"socket_pair", socketPair},
                                        {"send", sendText},
                                        {"receive", receiveText},
                                        {"count_signal", countSignal},
                                        {"signals_counted", signalsCounted},
                                        {"block_signal", blockSignal},
                                        {"raise", raiseSignal},
                                        {"become_subreaper", becomeSubreaper},
                                        {"new_pid_namespace", newPidNamespace},
                                        {"fork", forkProcess},
                                        {"spawn", spawn},
                                        {"start_thread", startThread},
                                        {"dlopen", loadLibrary},
                                        {"dlerror", loaderError},
                                        {"reap", reap},
                                        {"filter", filter},
                                        {"deny_write_execute", denyWriteExecute},
                                        {"set_limit", setLimit},
                                        {"lock_memory", lockMemory},
                                        {"change_user", changeUser},
                                        {"change_folder", changeFolder},
                                        {"clear_environment", clearEnvironment},
                                        {"set_variable", setVariable},
                                        {"environment", environment},
                                        {"swap_errno", swapErrno},
                                        {"set_rounding", setRounding},
                                        {"swap_float_state", swapFloatState},
                                        {NULL, NULL}};
  luaL_newlib(L, kFunctions);
  return 1;
}
