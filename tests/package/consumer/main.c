#include <streamd/streamd.h>

#include <stdio.h>

int main(void)
{
    puts(streamd_status_text(STREAMD_DISCONNECTED));
    return 0;
}
