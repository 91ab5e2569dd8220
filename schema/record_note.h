/* A daemon that records saves its status as JSON beside its database, under that file's name with
 * this ending. Tools read it to simulate the recordings once the daemon has stopped. */
#ifndef STREAMD_SCHEMA_RECORD_NOTE_H
#define STREAMD_SCHEMA_RECORD_NOTE_H

#define RECORD_NOTE_ENDING ".recorded.json"

#endif
