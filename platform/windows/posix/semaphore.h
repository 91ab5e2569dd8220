/* Semaphores whose sem_post takes no lock, as that of winpthreads does. */
#ifndef STREAMD_PLATFORM_WINDOWS_SEMAPHORE_H
#define STREAMD_PLATFORM_WINDOWS_SEMAPHORE_H

#include <time.h>

typedef struct {
    void *handle;
} sem_t;

#define sem_init posix_sem_init
#define sem_destroy posix_sem_destroy
#define sem_post posix_sem_post
#define sem_wait posix_sem_wait
#define sem_trywait posix_sem_trywait

int sem_init(sem_t *semaphore, int shared, unsigned count);
int sem_destroy(sem_t *semaphore);
int sem_post(sem_t *semaphore);
int sem_wait(sem_t *semaphore);
int sem_trywait(sem_t *semaphore);
int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until);

#endif
