/* A cursor is a hold with a position, which the daemon reads in order to keep the next blocks
 * coming. One thread at a time reads a cursor, while any other may seek it. */
#ifndef STREAMD_CLIENT_CURSOR_H
#define STREAMD_CLIENT_CURSOR_H

#include "client/view.h"

/* Sets up a hold that has just been taken. False if the motion is not valid. */
bool cursor_start(streamd_client *client, uint32_t index, uint64_t state,
                  const streamd_motion *motion, uint64_t frame);

#endif
