/* dropin_loader NAME: a game that opens OpenAL from its RUNPATH, and looks for two extensions. */
#include "tests/support/check.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *openal = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    CHECK(openal);
    const char *(*get_string)(int) = (__typeof__(get_string))dlsym(openal, "alGetString");
    CHECK(get_string);
    printf("%s %d %d\n", get_string(0), dlsym(openal, "alcDevicePauseSOFT") != NULL,
           dlsym(openal, "alcResetDeviceSOFT") != NULL);
    return 0;
}
