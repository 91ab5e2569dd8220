/* Ctrl-C and its kin come on a thread of their own. */
#include "platform/supervisor.h"

#include "platform/windows/system.h"

#include <signal.h>
#include <stdatomic.h>

#define COMMAND_LINE_MAX 32767

static void (*notify)(void);
static atomic_int stop_signal, interrupts;
static HANDLE game;

static BOOL WINAPI on_control(DWORD event)
{
    bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    atomic_store(&stop_signal, is_key ? SIGINT : SIGTERM);
    notify();
    if (is_key && atomic_fetch_add(&interrupts, 1) == 1) {
        Sleep(SUPERVISOR_LAST_CHANCE_S * 1000);
        _exit(128 + SIGINT);
    }
    /* When the window is closed, the process ends as soon as this returns. */
    if (!is_key)
        Sleep(INFINITE);
    return TRUE;
}

void supervisor_start(void (*changed)(void))
{
    notify = changed;
    SetConsoleCtrlHandler(on_control, TRUE);
}

int supervisor_take_signal(void)
{
    return atomic_exchange(&stop_signal, 0);
}

/* As the C library takes it apart again: backslashes are doubled only before a quote. */
static char *put_word(char *out, const char *word)
{
    bool quoted = !*word || strpbrk(word, " \t\"");
    out = stpcpy(out, quoted ? "\"" : "");
    for (; *word; word++) {
        char after = word[strspn(word, "\\")];
        if (quoted && (after == '"' || !after))
            *out++ = '\\';
        *out++ = *word;
    }
    return stpcpy(out, quoted ? "\" " : " ");
}

static bool make_command_line(char *const *arguments, wchar_t *wide)
{
    static char line[6 * COMMAND_LINE_MAX];
    char *end = line;
    errno = E2BIG;
    for (; *arguments; arguments++) {
        if (2 * strlen(*arguments) + 4 > (size_t)(line + sizeof line - end))
            return false;
        end = put_word(end, *arguments);
    }
    end[-1] = '\0';
    return MultiByteToWideChar(CP_UTF8, 0, line, -1, wide, COMMAND_LINE_MAX);
}

static void CALLBACK on_game_ended(void *user, BOOLEAN timed_out)
{
    (void)user, (void)timed_out;
    notify();
}

/* Not with uv_spawn, whose children die with their parent or else lose its console. */
int supervisor_run(char *const *arguments, const char *socket)
{
    static wchar_t line[COMMAND_LINE_MAX];
    wchar_t address[PATH_MAX];
    STARTUPINFOW startup = {.cb = sizeof startup,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                            .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                            .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION started = {0};
    if (!make_command_line(arguments, line))
        return errno;
    if (system_result(
            MultiByteToWideChar(CP_UTF8, 0, socket, -1, address, PATH_MAX) &&
            SetEnvironmentVariableW(L"STREAMD_SOCKET", address) &&
            CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &started)))
        return errno;
    CloseHandle(started.hThread);
    game = started.hProcess;
    RegisterWaitForSingleObject(&(HANDLE){NULL}, game, on_game_ended, NULL, INFINITE,
                                WT_EXECUTEONLYONCE);
    return 0;
}

bool supervisor_game_ended(int *status)
{
    DWORD code;
    if (WaitForSingleObject(game, 0) || !GetExitCodeProcess(game, &code))
        return false;
    *status = (int)code;
    return true;
}

static BOOL CALLBACK close_if_of_game(HWND window, LPARAM id)
{
    DWORD owner = 0;
    GetWindowThreadProcessId(window, &owner);
    if (owner == id && IsWindowVisible(window))
        PostMessageW(window, WM_CLOSE, 0, 0);
    return TRUE;
}

/* A game that shares the console has had its own Ctrl-C. Any other is asked to close its windows.
 */
void supervisor_pass_on(int signal)
{
    (void)signal;
    EnumWindows(close_if_of_game, GetProcessId(game));
}
