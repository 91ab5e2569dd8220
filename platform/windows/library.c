#include "platform/library.h"

#include "platform/windows/system.h"

/* Only beside this code's own file, since the working folder could hold anyone's DLL. */
void *library_function(const char *library, int version, const char *function)
{
    static const char anchor;
    HMODULE own;
    wide_path_t path;
    const DWORD by_address =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    if (!GetModuleHandleExA(by_address, &anchor, &own) ||
        !GetModuleFileNameW(own, path.text, PATH_MAX))
        return NULL;
    swprintf(wcsrchr(path.text, '\\') + 1, 32, L"lib%s-%d.dll", library, version);
    HMODULE loaded = LoadLibraryExW(path.text, NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
    return loaded ? (void *)GetProcAddress(loaded, function) : NULL;
}

void library_stay_loaded(void)
{
    static const char anchor;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       &anchor, &(HMODULE){NULL});
}
