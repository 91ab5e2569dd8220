#include <streamd/streamd.h>

#include <stdio.h>

int main(void)
{
    streamd_client *client = NULL;
    streamd_options options = {.socket = "no daemon here"};
    puts(streamd_status_text(streamd_open(&options, &client)));
    streamd_close(client);
    return 0;
}
