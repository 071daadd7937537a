#define _GNU_SOURCE
#include "clients/python/launch/interpreter.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel follows this many #! lines. */
enum { kMaxScripts = 4 };

/* A program is known by its size and its first bytes, which hold its layout and its build id. So
 * a copy counts too, as in a virtual environment made with --copies. */
typedef struct {
  off_t size;
  char head[1024];
} Fingerprint;

static Fingerprint own;

static bool readFingerprint(const char* file, Fingerprint* print) {
  struct stat status;
  /* Opening a pipe or a device has effects. */
  if (stat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
    return false;
  }
  const int descriptor = open(file, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return false;
  }
  *print = (Fingerprint){.size = status.st_size};
  const bool isRead = read(descriptor, print->head, sizeof print->head - 1) > 0;
  close(descriptor);
  return isRead;
}

static bool findCommand(const char* command, const char* path, char file[PATH_MAX]) {
  const char* folder = strchr(command, '/') != NULL ? "" : path != NULL ? path : "/bin:/usr/bin";
  for (;;) {
    const size_t length = strcspn(folder, ":");
    if (length + strlen(command) + 1 < PATH_MAX) {
      stpcpy(stpcpy(mempcpy(file, folder, length), length > 0 ? "/" : ""), command);
      struct stat status;
      if (stat(file, &status) == 0 && S_ISREG(status.st_mode) && access(file, X_OK) == 0) {
        return true;
      }
    }
    if (folder[length] == '\0') {
      return false;
    }
    folder += length + 1;
  }
}

/* Finds the program that a #! line runs. `line` is what follows the #!, and is cut up. */
static bool findScriptRunner(char* line, const char* childPath, char file[PATH_MAX]) {
  static const char kBlanks[] = " \t";
  *strchrnul(line, '\n') = '\0';
  char* rest = NULL;
  const char* program = strtok_r(line, kBlanks, &rest);
  if (program == NULL || strcmp(basename(program), "env") != 0) {
    return program != NULL && findCommand(program, "", file);
  }
  const char* command = strtok_r(NULL, kBlanks, &rest);
  if (command != NULL && strcmp(command, "-S") == 0) {
    command = strtok_r(NULL, kBlanks, &rest);
  }
  return command != NULL && strchr(command, '=') == NULL && findCommand(command, childPath, file);
}

bool identifyInterpreter(void) {
  static const char kSelf[] = "/proc/self/exe";
  char file[PATH_MAX] = "";
  return readlink(kSelf, file, sizeof file - 1) > 0 &&
         strncmp(basename(file), "python", strlen("python")) == 0 && readFingerprint(kSelf, &own);
}

bool startsInterpreter(const char* command, const char* path, const char* childPath) {
  char file[PATH_MAX];
  Fingerprint print;
  bool isFound = findCommand(command, path, file);
  for (int scripts = 0; isFound && scripts <= kMaxScripts && readFingerprint(file, &print);
       ++scripts) {
    if (strncmp(print.head, "#!", 2) != 0) {
      return print.size == own.size && memcmp(print.head, own.head, sizeof own.head) == 0;
    }
    isFound = findScriptRunner(print.head + 2, childPath, file);
  }
  return false;
}
