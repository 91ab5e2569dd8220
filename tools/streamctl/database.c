#include "tools/streamctl/database.h"

#include "base/memory.h"
#include "base/paths.h"

char *database_locate(const invocation_t *call, failure_t *failure)
{
    if (call->db)
        return text_copy(call->db);
    return paths_database(call->game, failure);
}
