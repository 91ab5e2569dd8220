#include <streamd/streamd.h>

#include <iostream>

int main()
{
    std::cout << streamd_status_text(STREAMD_DISCONNECTED) << '\n';
}
