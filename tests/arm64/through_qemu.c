/* Preloaded into every process of a test run, of either processor, so that an arm64 program can be
 * started like any other: an exec of one becomes an exec of qemu. The kernel would do that itself
 * with a binfmt handler, but registering one changes the machine.
 *
 * PRELOAD names this library with the loader's $LIB, so one name suits both processors. Nothing
 * here allocates, because a shell calls exec after vfork. */
#include "paths.h"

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

#define PRELOAD_KEY "LD_PRELOAD="
#define QEMU_WORDS 8
#define MOST_LISTED_WORDS 64

/* An exec, or with `process` a spawn. */
typedef struct start {
    const char *file;
    char *const *words;
    char *const *variables;
    bool search;
    pid_t *process;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
} start_t;

static size_t count(char *const *list)
{
    size_t length = 0;
    while (list && list[length])
        length++;
    return length;
}

/* The first program of that name in $PATH, or else the name itself. */
static const char *search(const char *name, char path[PATH_MAX])
{
    const char *folders = strchr(name, '/') ? NULL : getenv("PATH");
    while (folders && *folders) {
        int length = (int)strcspn(folders, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, folders, length ? "/" : "", name);
        if (!access(path, X_OK))
            return path;
        folders += length + (folders[length] == ':');
    }
    return name;
}

static bool is_arm64(const char *path)
{
    Elf64_Ehdr header = {0};
    int fd = access(path, X_OK) ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool whole = read(fd, &header, sizeof header) == sizeof header;
    close(fd);
    return whole && !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == EM_AARCH64;
}

static __typeof__(execve) *real_execve, *real_execvpe;
static __typeof__(posix_spawn) *real_spawn, *real_spawnp;

__attribute__((constructor)) static void find_real_calls(void)
{
    real_execve = dlsym(RTLD_NEXT, "execve");
    real_execvpe = dlsym(RTLD_NEXT, "execvpe");
    real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    real_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

static int start_as_it_is(start_t start)
{
    if (!start.process)
        return (start.search ? real_execvpe : real_execve)(start.file, start.words,
                                                           start.variables);
    return (start.search ? real_spawnp : real_spawn)(
        start.process, start.file, start.actions, start.attributes, start.words, start.variables);
}

static int start_program(start_t start)
{
    char *variables[count(start.variables) + 2], **end = variables;
    const char *others = "";
    for (char *const *variable = start.variables; variable && *variable; variable++)
        if (!strncmp(*variable, PRELOAD_KEY, strlen(PRELOAD_KEY)))
            others = *variable + strlen(PRELOAD_KEY);
        else
            *end++ = *variable;
    char preload[sizeof PRELOAD_KEY + strlen(others) + sizeof PRELOAD];
    snprintf(preload, sizeof preload, PRELOAD_KEY "%s%s", others,
             strstr(others, PRELOAD) ? "" : &":" PRELOAD[!*others]);
    end[0] = preload;
    end[1] = NULL;
    start.variables = variables;

    char found[PATH_MAX];
    const char *path = start.search ? search(start.file, found) : start.file;
    if (!is_arm64(path))
        return start_as_it_is(start);

    /* qemu sets the preloads for the program, and must not load them itself. */
    end[0] = NULL;
    size_t length = count(start.words);
    char *words[QEMU_WORDS + length];
    const char *const qemu[QEMU_WORDS] = {QEMU,    "-L", SYSROOT,        "-E",
                                          preload, "-0", start.words[0], path};
    memcpy(words, qemu, sizeof qemu);
    memcpy(words + QEMU_WORDS, start.words + 1, length * sizeof *words);
    start.file = QEMU;
    start.words = words;
    return start_as_it_is(start);
}

static void list_words(char *words[MOST_LISTED_WORDS], const char *first, va_list *others)
{
    words[0] = (char *)first;
    for (size_t i = 1; (words[i] = va_arg(*others, char *));)
        if (++i == MOST_LISTED_WORDS)
            abort();
}

#pragma GCC visibility push(default)

int execve(const char *path, char *const argv[], char *const envp[])
{
    return start_program((start_t){path, argv, envp, .search = false});
}

int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return start_program((start_t){file, argv, envp, .search = true});
}

int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

int execl(const char *path, const char *arg, ...)
{
    char *words[MOST_LISTED_WORDS];
    va_list others;
    va_start(others, arg);
    list_words(words, arg, &others);
    va_end(others);
    return execv(path, words);
}

int execle(const char *path, const char *arg, ...)
{
    char *words[MOST_LISTED_WORDS];
    va_list others;
    va_start(others, arg);
    list_words(words, arg, &others);
    char *const *variables = va_arg(others, char *const *);
    va_end(others);
    return execve(path, words, variables);
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,
                const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return start_program(
        (start_t){path, argv, envp, false, pid ? pid : &(pid_t){0}, file_actions, attrp});
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *file_actions,
                 const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return start_program(
        (start_t){file, argv, envp, true, pid ? pid : &(pid_t){0}, file_actions, attrp});
}
