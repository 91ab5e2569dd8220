/* Parses what clients send (schema/wire.h). These only look at memory, and trust none of it. */
#ifndef STREAMD_SERVER_MESSAGES_H
#define STREAMD_SERVER_MESSAGES_H

#include "base/message.h"
#include "schema/wire.h"

/* `role` is zero until the client has said hello. */
bool message_check_header(const wire_header_t *header, uint32_t role, failure_t *failure);

bool message_parse_hello(const void *payload, size_t bytes, wire_hello_t *hello,
                         failure_t *failure);

/* Points into the payload, which is aligned to 8 bytes. */
typedef struct frame {
    const wire_frame_t *header;
    const wire_visit_t *visits;
    wire_use_t *uses;
} frame_t;

/* Also takes the box off any use whose box is not finite, and puts reversed corners in order. */
bool message_parse_frame(void *payload, size_t bytes, frame_t *frame, failure_t *failure);

#endif
