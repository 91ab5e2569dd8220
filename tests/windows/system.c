/* What tests/support has for Linux only. A process is its handle. */
#include "platform/windows/system.h"
#include "base/memory.h"
#include "base/text_builder.h"
#include "tests/support/daemon.h"

#include <dirent.h>

const char process_null_device[] = "NUL";

static void remove_tree(const char *path)
{
    DIR *folder = unlink(path) ? opendir(path) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[strspn(entry->d_name, ".")])
            remove_tree(scratch_keep(text_format("%s/%s", path, entry->d_name)));
    closedir(folder);
    wide_path_t wide;
    if (path_widen(path, &wide))
        RemoveDirectoryW(wide.text);
}

static void remove_scratch(void)
{
    remove_tree(scratch_folder());
}

/* Its name fits no single code page. */
const char *scratch_folder(void)
{
    static char *folder;
    if (!folder) {
        folder = text_format("%s/ü 音-%d", getenv("TEMP"), getpid());
        remove_scratch();
        CHECK(!mkdir(folder, 0700));
        atexit(remove_scratch);
    }
    return folder;
}

static HANDLE handle_of(pid_t process)
{
    return system_handle((os_handle_t){process});
}

static HANDLE open_output(const char *path)
{
    wide_path_t wide;
    CHECK(path_widen(path, &wide));
    return CreateFileW(wide.text, GENERIC_WRITE, SHARE_ALL,
                       &(SECURITY_ATTRIBUTES){sizeof(SECURITY_ATTRIBUTES), NULL, TRUE},
                       CREATE_ALWAYS, 0, NULL);
}

/* Whatever is in it ends with this process. */
static HANDLE own_job(void)
{
    static HANDLE job;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    if (!job && (job = CreateJobObjectW(NULL, NULL)))
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    return job;
}

/* No argument may have a quote, or end with a backslash. */
pid_t process_start(const char *const *arguments, const char *out_path, const char *err_path)
{
    text_builder_t line = {0};
    builder_format(&line, "%s.exe", basename(*arguments));
    while (*++arguments)
        builder_format(&line, " \"%s\"", *arguments);
    static wchar_t wide[32767];
    CHECK(MultiByteToWideChar(CP_UTF8, 0, line.text, -1, wide, COUNT_OF(wide)));
    free(line.text);
    STARTUPINFOW startup = {.cb = sizeof startup,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdOutput = open_output(out_path),
                            .hStdError = open_output(err_path)};
    PROCESS_INFORMATION started;
    CHECK(CreateProcessW(NULL, wide, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &started));
    AssignProcessToJobObject(own_job(), started.hProcess);
    CloseHandle(started.hThread);
    CloseHandle(startup.hStdOutput);
    CloseHandle(startup.hStdError);
    return (pid_t)started.hProcess;
}

int process_wait(pid_t process)
{
    DWORD status;
    CHECK(!WaitForSingleObject(handle_of(process), 300000));
    CHECK(GetExitCodeProcess(handle_of(process), &status));
    CloseHandle(handle_of(process));
    return (int)status;
}

bool process_has_ended(pid_t process)
{
    return !WaitForSingleObject(handle_of(process), 0);
}

/* Ctrl-C as a console delivers it, but to one process. */
void process_stop(pid_t process)
{
    void *deliver = (void *)GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "CtrlRoutine");
    HANDLE thread = CreateRemoteThread(handle_of(process), NULL, 0, (LPTHREAD_START_ROUTINE)deliver,
                                       (void *)CTRL_C_EVENT, 0, NULL);
    CHECK(deliver && thread);
    CloseHandle(thread);
}

void process_kill(pid_t process)
{
    CHECK(TerminateProcess(handle_of(process), PROCESS_KILLED));
}
