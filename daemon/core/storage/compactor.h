/* Slides blocks toward their own end of the heap, playing ones included. One block moves at a time,
 * and a tick copies only so many bytes. */
#ifndef STREAMD_CORE_COMPACTOR_H
#define STREAMD_CORE_COMPACTOR_H

#include "daemon/core/storage/state.h"

typedef enum gap_result {
    GAP_OPEN,
    GAP_LATER,  /* this tick has copied enough; the core is woken again at once */
    GAP_BLOCKED /* by pins or unfinished loads */
} gap_result_t;

/* Renews the allowance, and goes on with an unfinished move. */
void compactor_begin_tick(storage_t *storage);

/* Compacts with what is left: a little if the largest gap is small, fully if loading is quiet. */
void compactor_end_tick(storage_t *storage, bool loading);

gap_result_t compactor_open_gap(storage_t *storage, uint64_t bytes);

/* Marks a ready block so that it cannot be pinned. False, with nothing changed, if it already is.
 */
bool compactor_claim(storage_t *storage, block_t *block);

/* The block is about to be freed. */
void compactor_forget(storage_t *storage, const block_t *block);

#endif
