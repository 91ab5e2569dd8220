/* Starts a program as Linux would: arguments and output in UTF-8, and line ends left alone. */
#include "platform/windows/system.h"

int main(int argc, char **argv);

static UINT code_page_before;

static void restore_console(void)
{
    fflush(NULL);
    SetConsoleOutputCP(code_page_before);
}

static void prepare_console(void)
{
    for (int fd = 0; fd < 3; fd++)
        _setmode(fd, O_BINARY);
    /* Otherwise a console gets each byte alone, even those of one character. */
    setvbuf(stdout, NULL, _IOFBF, 4096);
    if (!(code_page_before = GetConsoleOutputCP()))
        return;
    SetConsoleOutputCP(CP_UTF8);
    atexit(restore_console);
    DWORD mode;
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    if (GetConsoleMode(errors, &mode))
        SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

static char *narrow(const wchar_t *wide)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = malloc((size_t)size);
    if (!text)
        abort();
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    return text;
}

int wmain(int argc, wchar_t **wide)
{
    static char **argv, *program;
    if (!(argv = calloc((size_t)argc + 1, sizeof *argv)))
        abort();
    program = narrow(wide[0]);
    argv[0] = basename(program);
    for (int i = 1; i < argc; i++)
        argv[i] = narrow(wide[i]);
    char *dot = strrchr(argv[0], '.');
    if (dot && !strcasecmp(dot, ".exe"))
        *dot = '\0';
    snprintf(program_invocation_short_name, sizeof program_invocation_short_name, "%s", argv[0]);
    __argv = argv; /* getopt's messages start with its first word */
    prepare_console();
    return main(argc, argv);
}
