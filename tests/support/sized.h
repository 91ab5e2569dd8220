/* Checks that a call fills in a sized struct of an older and of a newer program. */
#ifndef STREAMD_TESTS_SUPPORT_SIZED_H
#define STREAMD_TESTS_SUPPORT_SIZED_H

#include <criterion/criterion.h>
#include <stddef.h>
#include <string.h>

/* `call` fills in `*out`. The older struct ends before `field`. */
#define EXPECT_SIZE_RESPECTED(type, field, call)                                                   \
    for (uint32_t size = offsetof(type, field), round = 0; round < 2;                              \
         round++, size = 2 * sizeof(type)) {                                                       \
        type both[2], untouched, *out = both;                                                      \
        memset(both, 0xa5, sizeof both);                                                           \
        memset(&untouched, 0xa5, sizeof untouched);                                                \
        out->size = size;                                                                          \
        call;                                                                                      \
        cr_expect_eq(out->size, size, #type);                                                      \
        cr_expect_neq(((uint32_t *)out)[1], 0xa5a5a5a5, #type);                                    \
        cr_expect_eq(!memcmp((char *)&out->field, (char *)&untouched.field, sizeof out->field),    \
                     !round, #type);                                                               \
        cr_expect_arr_eq(&both[1], &untouched, sizeof untouched, #type);                           \
    }

#endif
