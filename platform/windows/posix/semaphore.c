/* Semaphores, and the other timed wait: sleep. */
#include "platform/windows/system.h"

#include <semaphore.h>

#define HIGH_RESOLUTION_TIMER 2 /* since Windows 10, version 1803 */

static int64_t nanoseconds_until(clockid_t clock, const struct timespec *until)
{
    struct timespec now;
    clock_gettime(clock, &now);
    int64_t left = (until->tv_sec - now.tv_sec) * 1000000000 + until->tv_nsec - now.tv_nsec;
    return left > 0 ? left : 0;
}

static DWORD milliseconds_of(int64_t nanoseconds)
{
    return (DWORD)((nanoseconds + 999999) / 1000000);
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *until, struct timespec *left)
{
    (void)flags, (void)left;
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION_TIMER, TIMER_ALL_ACCESS);
    int64_t nanoseconds = nanoseconds_until(clock, until);
    LARGE_INTEGER due = {.QuadPart = -(nanoseconds / 100 + 1)};
    if (timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep(milliseconds_of(nanoseconds));
    if (timer)
        CloseHandle(timer);
    return 0;
}

int sem_init(sem_t *semaphore, int shared, unsigned count)
{
    (void)shared;
    semaphore->handle = CreateSemaphoreW(NULL, (LONG)count, LONG_MAX, NULL);
    return system_result(semaphore->handle);
}

int sem_destroy(sem_t *semaphore)
{
    return system_result(CloseHandle(semaphore->handle));
}

int sem_post(sem_t *semaphore)
{
    return ReleaseSemaphore(semaphore->handle, 1, NULL) ? 0 : -1;
}

static int wait_for(sem_t *semaphore, DWORD milliseconds)
{
    if (WaitForSingleObject(semaphore->handle, milliseconds) == WAIT_OBJECT_0)
        return 0;
    errno = milliseconds ? ETIMEDOUT : EAGAIN;
    return -1;
}

int sem_wait(sem_t *semaphore)
{
    return wait_for(semaphore, INFINITE);
}

int sem_trywait(sem_t *semaphore)
{
    return wait_for(semaphore, 0);
}

int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until)
{
    return wait_for(semaphore, milliseconds_of(nanoseconds_until(clock, until)));
}
