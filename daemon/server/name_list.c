#include "daemon/server/name_list.h"

#include "base/memory.h"
#include "schema/names.h"

#include <stdlib.h>

void name_list_add(name_list_t *list, const char *name)
{
    if (name_is_valid_asset(name) && RESERVE(list->names, list->capacity, list->count + 1) &&
        (list->names[list->count] = text_copy(name)))
        list->count++;
}

void name_list_clear(name_list_t *list)
{
    for (size_t i = 0; i < list->count; i++)
        memory_free(list->names[i]);
    memory_free(list->names);
    *list = (name_list_t){0};
}
