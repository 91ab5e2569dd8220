/* Runs the real programs. A child is killed if the test that started it dies. */
#ifndef STREAMD_TESTS_PROCESS_H
#define STREAMD_TESTS_PROCESS_H

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define STREAMD STREAMD_BIN_DIR "/streamd"
#define STREAMCTL STREAMD_BIN_DIR "/streamctl"
#define STREAMD_BAKE STREAMD_BIN_DIR "/streamd-bake"

/* Its strings live until the test exits. */
typedef struct outcome {
    int status; /* the exit status, or 128 plus the signal */
    const char *out;
    size_t out_size;
    const char *err;
} outcome_t;

pid_t process_start(const char *const *arguments, const char *out_path, const char *err_path);

/* Returns the status as outcome_t has it. */
int process_wait(pid_t process);

bool process_has_ended(pid_t process);

/* The first asks it to end. After the second, its status is PROCESS_KILLED. Neither waits. */
void process_stop(pid_t process);
void process_kill(pid_t process);
#define PROCESS_KILLED 137

extern const char process_null_device[];

outcome_t process_run(const char *const *arguments);

/* The entries of a folder under /proc/PID, such as "fd" or "task". */
size_t process_count(pid_t process, const char *folder);

/* The mappings that have this in their name. */
size_t process_mappings(pid_t process, const char *name);

/* A line of /proc/PID/status that is in kB, such as "RssAnon", in bytes. */
size_t process_memory(pid_t process, const char *field);

/* Runs a program that must succeed and print JSON. The caller owns the reference. */
json_t *process_run_json(const char *const *arguments);

/* The number under `key`, which must be there. */
double json_number_at(const json_t *object, const char *key);

#endif
