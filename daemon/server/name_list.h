/* A list of asset names, for work that goes through every file under the roots. */
#ifndef STREAMD_SERVER_NAME_LIST_H
#define STREAMD_SERVER_NAME_LIST_H

#include <stddef.h>

typedef struct name_list {
    char **names;
    size_t count, capacity;
    size_t next; /* the first that has not been dealt with */
} name_list_t;

/* Copies the name, unless no asset may have it or memory runs out. */
void name_list_add(name_list_t *list, const char *name);
void name_list_clear(name_list_t *list);

#endif
