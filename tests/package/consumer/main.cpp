#include <streamd/streamd.h>

#include <iostream>

int main()
{
    streamd_client *client = nullptr;
    streamd_options options{};
    options.socket = "no daemon here";
    std::cout << streamd_status_text(streamd_open(&options, &client)) << '\n';
    streamd_close(client);
}
