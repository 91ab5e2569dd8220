#include "platform/thread.h"

#include "platform/windows/system.h"

#include <timeapi.h>

static DWORD WINAPI enter(void *user)
{
    os_thread_t *thread = user;
    thread->run(thread->user);
    return 0;
}

bool os_thread_start(os_thread_t *thread, size_t stack_bytes, void *(*run)(void *), void *user)
{
    *thread = (os_thread_t){.run = run, .user = user};
    thread->joinable =
        CreateThread(NULL, stack_bytes, enter, thread, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->joinable || system_failed();
}

bool os_thread_join(os_thread_t *thread, bool wait)
{
    if (thread->joinable && WaitForSingleObject(thread->joinable, wait ? INFINITE : 0))
        return false;
    if (thread->joinable)
        CloseHandle(thread->joinable);
    thread->joinable = NULL;
    return true;
}

int thread_create_for_game(pthread_t *id, size_t stack_bytes, void *(*run)(void *), void *user)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    return pthread_create(id, &attributes, run, user);
}

void thread_set_name(const char *name)
{
    typedef HRESULT WINAPI describe_t(HANDLE, const wchar_t *);
    /* Since Windows 10, version 1607. */
    describe_t *describe = (describe_t *)(void *)GetProcAddress(GetModuleHandleW(L"kernel32.dll"),
                                                                "SetThreadDescription");
    wchar_t wide[32];
    if (describe && MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, 32))
        describe(GetCurrentThread(), wide);
}

/* Otherwise every timed wait, libuv's too, is rounded up to 15.6 ms. */
void thread_wake_on_time(void)
{
    static atomic_bool asked;
    if (!atomic_exchange(&asked, true))
        timeBeginPeriod(1);
}
