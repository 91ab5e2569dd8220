/* An event that stays set until it is reset. */
#include "platform/wakeup.h"

#include "platform/windows/system.h"

os_handle_t wakeup_create(void)
{
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    return handle_of_system(event || system_failed() ? event : NULL);
}

void wakeup_signal(os_handle_t wakeup)
{
    SetEvent(system_handle(wakeup));
}

bool wakeup_clear(os_handle_t wakeup)
{
    return ResetEvent(system_handle(wakeup));
}
