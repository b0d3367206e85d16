// A preloaded library that starts each aarch64 program under the emulator, and any other as it is.
// The kernel does that only through binfmt_misc, which takes root. It is built for both processors,
// so a native shell or ninja can start an emulated Python, and that a native compiler.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Programs call these functions after a vfork, so nothing here allocates.
enum { HEAD_SIZE = 4096, MOST_ADDED_WORDS = 9 };

typedef struct {
  char path[PATH_MAX];
  char head[HEAD_SIZE];
} Buffers;

static char emulator[PATH_MAX], system_root[PATH_MAX];
static __typeof__(execve) *real_execve, *real_execvpe;
static __typeof__(posix_spawn) *real_spawn, *real_spawnp;

__attribute__((constructor)) static void set_up(void) {
  const char *folder = getenv("GPUWHEEL_EMULATOR");
  snprintf(emulator, PATH_MAX, "%s/qemu", folder ? folder : "");
  snprintf(system_root, PATH_MAX, "%s/system", folder ? folder : "");
  real_execve = dlsym(RTLD_NEXT, "execve");
  real_execvpe = dlsym(RTLD_NEXT, "execvpe");
  real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
  real_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

static size_t count(char *const words[]) {
  size_t n = 0;
  while (words[n]) n++;
  return n;
}

// Reads the start of an executable file into zeroed memory, and returns whether there is one.
static bool read_head(const char *path, void *head, size_t size) {
  memset(head, 0, size);
  int file = access(path, X_OK) ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  bool is_read = read(file, head, size - 1) >= 0;
  close(file);
  return is_read;
}

static bool is_foreign(const char *path) {
  Elf64_Ehdr header;
  return read_head(path, &header, sizeof header) && !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
         header.e_machine == EM_AARCH64;
}

// Returns the program that a name means on PATH, or else the name.
static const char *search(const char *name, Buffers *buffers) {
  const char *folder = strchr(name, '/') ? NULL : getenv("PATH");
  while (folder) {
    int length = strcspn(folder, ":");
    snprintf(buffers->path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "./", name);
    if (read_head(buffers->path, buffers->head, 2)) return buffers->path;
    folder = folder[length] ? folder + length + 1 : NULL;
  }
  return name;
}

// Fills in the emulator's command, if the program or its script's interpreter needs that.
static bool emulated(const char *path, char *const argv[], char *command[], Buffers *buffers) {
  char *interpreter = NULL, *option = NULL, *head = buffers->head;
  if (read_head(path, head, HEAD_SIZE) && !strncmp(head, "#!", 2)) {
    head[strcspn(head, "\n")] = '\0';
    interpreter = strtok_r(head + 2, " \t", &option);
    option += strspn(option, " \t");
  }
  if (!is_foreign(interpreter ? interpreter : path) || !argv[0]) return false;
  char *first[] = {emulator, "-L", system_root, "-0", interpreter ? interpreter : argv[0]};
  command = mempcpy(command, first, sizeof first);
  if (interpreter) *command++ = interpreter;
  if (interpreter && *option) *command++ = option;
  *command++ = (char *)path;
  memcpy(command, argv + 1, count(argv) * sizeof *argv);
  return true;
}

static int exec(const char *name, char *const argv[], char *const envp[], bool searches) {
  if (!real_execve) set_up();  // Another library's constructor may come first.
  Buffers buffers;
  char *command[count(argv) + MOST_ADDED_WORDS];
  if (emulated(searches ? search(name, &buffers) : name, argv, command, &buffers))
    return real_execve(emulator, command, envp);
  return (searches ? real_execvpe : real_execve)(name, argv, envp);
}

static int spawn(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const envp[],
                 bool searches) {
  if (!real_spawn) set_up();
  Buffers buffers;
  char *command[count(argv) + MOST_ADDED_WORDS];
  if (emulated(searches ? search(name, &buffers) : name, argv, command, &buffers))
    return real_spawn(pid, emulator, actions, attributes, command, envp);
  return (searches ? real_spawnp : real_spawn)(pid, name, actions, attributes, argv, envp);
}

// glibc's own forms call each other directly, so each is replaced.
int execve(const char *path, char *const argv[], char *const envp[]) {
  return exec(path, argv, envp, false);
}

int execv(const char *path, char *const argv[]) { return exec(path, argv, environ, false); }

int execvpe(const char *name, char *const argv[], char *const envp[]) {
  return exec(name, argv, envp, true);
}

int execvp(const char *name, char *const argv[]) { return exec(name, argv, environ, true); }

#define EXEC_WITH_LIST(function, searches)                      \
  int function(const char *name, const char *first, ...) {      \
    va_list words;                                              \
    size_t n = 1;                                               \
    va_start(words, first);                                     \
    while (va_arg(words, char *)) n++;                          \
    va_end(words);                                              \
    char *argv[n + 1];                                          \
    argv[0] = (char *)first;                                    \
    va_start(words, first);                                     \
    for (size_t i = 1; i <= n; i++) argv[i] = va_arg(words, char *); \
    va_end(words);                                              \
    return exec(name, argv, environ, searches);                 \
  }

EXEC_WITH_LIST(execl, false)
EXEC_WITH_LIST(execlp, true)

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {
  return spawn(pid, path, actions, attributes, argv, envp, false);
}

int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {
  return spawn(pid, name, actions, attributes, argv, envp, true);
}
