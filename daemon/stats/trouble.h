/* The kinds of failure of a database, by what can be done about them. */
#ifndef STREAMD_STATS_TROUBLE_H
#define STREAMD_STATS_TROUBLE_H

typedef enum store_trouble {
    STORE_FINE,
    STORE_PASSING,   /* locked, out of space, or a disk error: worth another try */
    STORE_READ_ONLY, /* readable at best */
    STORE_UNUSABLE   /* damaged, foreign or from a newer version */
} store_trouble_t;

#endif
