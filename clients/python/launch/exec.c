#define _GNU_SOURCE
#include "clients/python/launch/exec.h"

#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

#include "clients/python/launch/handover.h"
#include "clients/python/launch/rebind.h"

typedef struct {
  Launch launch;
  char* const* arguments;
  int descriptor;
  pid_t* child;
  const posix_spawn_file_actions_t* actions;
  const posix_spawnattr_t* attributes;
} Call;

static struct {
  typeof(&execve) execve, execvpe;
  typeof(&fexecve) fexecve;
  typeof(&posix_spawn) spawn, spawnp;
  typeof(&system) system;
  void* vfork;
} next;

static void (*spawnHook)(void);

void callBeforeSpawns(void (*hook)(void)) { spawnHook = hook; }

static void findNext(void* scope) {
  next.execve = dlsym(scope, "execve");
  next.execvpe = dlsym(scope, "execvpe");
  next.fexecve = dlsym(scope, "fexecve");
  next.system = dlsym(scope, "system");
  next.vfork = dlsym(scope, "vfork");
  next.spawn = dlsym(scope, "posix_spawn");
  next.spawnp = dlsym(scope, "posix_spawnp");
}

/* At load, since dlsym is not safe after a fork. An earlier constructor may start a program too. */
__attribute__((constructor)) static void findNextOnce(void) {
  if (next.spawnp == NULL) {
    findNext(RTLD_NEXT);
  }
}

/* Gives the next `vfork`. */
__attribute__((used)) static void* announceSpawn(void) {
  findNextOnce();
  if (spawnHook != NULL) {
    spawnHook();
  }
  return next.vfork;
}

/* The child returns on its parent's stack, so no frame may stand in between. GCC has no naked
 * functions on AArch64. */
__attribute__((visibility("hidden"))) pid_t ownVfork(void);
__asm__(
    ".pushsection .text; .balign 16; .globl vfork, ownVfork; .hidden ownVfork\n"
    ".type vfork, %function; vfork: ownVfork:\n"
#ifdef __x86_64__
    "push %rax; call announceSpawn; pop %rdx; jmp *%rax\n"
#else
    "str x30, [sp, #-16]!; bl announceSpawn; ldr x30, [sp], #16; mov x16, x0; br x16\n"
#endif
    ".popsection");

static int ownSystem(const char* command) {
  announceSpawn();
  return next.system(command);
}

#define PERFORMER(name, call)                                       \
  static int name(const Launch* launch, char* const* environment) { \
    const Call* c = (const Call*)launch;                            \
    findNextOnce();                                                 \
    return call;                                                    \
  }
PERFORMER(execFile, (next.execve(launch->command, c->arguments, environment), errno))
PERFORMER(execCommand, (next.execvpe(launch->command, c->arguments, environment), errno))
PERFORMER(execDescriptor, (next.fexecve(c->descriptor, c->arguments, environment), errno))
PERFORMER(spawnFile, next.spawn(c->child, launch->command, c->actions, c->attributes, c->arguments,
                                environment))
PERFORMER(spawnCommand, next.spawnp(c->child, launch->command, c->actions, c->attributes,
                                    c->arguments, environment))

static int exec(Call call) {
  errno = launchWithHandover(&call.launch);
  return -1;
}

static int ownExecve(const char* file, char* const arguments[], char* const environment[]) {
  return exec((Call){{file, "", environment, false, execFile}, arguments});
}

static int ownExecv(const char* file, char* const arguments[]) {
  return ownExecve(file, arguments, environ);
}

static int ownExecvpe(const char* command, char* const arguments[], char* const environment[]) {
  return exec((Call){{command, getenv("PATH"), environment, false, execCommand}, arguments});
}

static int ownExecvp(const char* command, char* const arguments[]) {
  return ownExecvpe(command, arguments, environ);
}

static int ownFexecve(int descriptor, char* const arguments[], char* const environment[]) {
  char file[kDescriptorPathSize];
  pathOfDescriptor(descriptor, file);
  return exec((Call){{file, "", environment, false, execDescriptor}, arguments, descriptor});
}

static int ownSpawn(pid_t* child, const char* file, const posix_spawn_file_actions_t* actions,
                    const posix_spawnattr_t* attributes, char* const arguments[],
                    char* const environment[]) {
  announceSpawn();
  const Launch launch = {file, "", environment, true, spawnFile};
  return launchWithHandover(&(Call){launch, arguments, -1, child, actions, attributes}.launch);
}

static int ownSpawnp(pid_t* child, const char* command, const posix_spawn_file_actions_t* actions,
                     const posix_spawnattr_t* attributes, char* const arguments[],
                     char* const environment[]) {
  announceSpawn();
  const Launch launch = {command, getenv("PATH"), environment, true, spawnCommand};
  return launchWithHandover(&(Call){launch, arguments, -1, child, actions, attributes}.launch);
}

#define FOR_EACH_FUNCTION(X) \
  X(execve, ownExecve)       \
  X(execv, ownExecv)         \
  X(execvpe, ownExecvpe)     \
  X(execvp, ownExecvp)       \
  X(fexecve, ownFexecve)     \
  X(system, ownSystem)       \
  X(posix_spawn, ownSpawn)   \
  X(posix_spawnp, ownSpawnp)

#define EXPORT(name, own) \
  extern typeof(name) name __attribute__((alias(#own), visibility("default")));
FOR_EACH_FUNCTION(EXPORT)

void interposeAfterLoading(void) {
  /* RTLD_NEXT would now pass over other libraries that stand in front of these functions. */
  if (dlsym(RTLD_DEFAULT, "execve") != (void*)ownExecve) {
    findNext(RTLD_DEFAULT);
  }
#define BINDING(name, own) {#name, (void*)own},
  const Binding bindings[] = {FOR_EACH_FUNCTION(BINDING) BINDING(vfork, ownVfork){NULL, NULL}};
  rebindImports(bindings);
}
