/* The text of each status. */
#include <streamd/streamd.h>

const char *streamd_status_text(streamd_status status)
{
    switch (status) {
    case STREAMD_OK:
        return "ok";
    case STREAMD_PENDING:
        return "still loading: try again later";
    case STREAMD_DISCONNECTED:
        return "no daemon is connected: start streamd, or check --game and STREAMD_SOCKET";
    case STREAMD_BUSY:
        return "the block is being moved: pin it again later";
    case STREAMD_END:
        return "the end of the asset was reached";
    case STREAMD_ERROR_ARGUMENT:
        return "an argument is missing or out of range: see the call's comment in its header";
    case STREAMD_ERROR_START:
        return "the embedded daemon could not start: its log says why";
    case STREAMD_ERROR_STALE_HANDLE:
        return "the handle was released or never valid: acquire the asset again";
    case STREAMD_ERROR_BAD_NAME:
        return "bad name: use a relative path of at most 1023 bytes, without \"..\"";
    case STREAMD_ERROR_UNREGISTERED:
        return "unknown ID: call streamd_register_asset or streamd_register_context first";
    case STREAMD_ERROR_ID_CLASH:
        return "two names have the same ID: rename one of them";
    case STREAMD_ERROR_WRONG_KIND:
        return "the asset is in use as another kind: register it with one kind everywhere";
    case STREAMD_ERROR_NOT_FOUND:
        return "no such file under any root: check the name and the daemon's --assets";
    case STREAMD_ERROR_BAD_FILE:
        return "the file is damaged or not of its kind: export or bake it again";
    case STREAMD_ERROR_READ:
        return "the file could not be read: the daemon's log has the cause";
    case STREAMD_ERROR_CHANGED:
        return "the file changed while in use and its old bytes are gone: acquire it again";
    case STREAMD_ERROR_TOO_LARGE:
        return "the asset is larger than the heap or the size limit: raise --budget or "
               "--max-asset-size (only a reference must fit the heap, unless the daemon is 1.0)";
    case STREAMD_ERROR_NO_ROOM:
        return "the whole budget is held: release something, or raise --budget";
    case STREAMD_ERROR_TOO_MANY_HANDLES:
        return "every handle is in use: release some, or raise streamd_options.max_handles";
    case STREAMD_ERROR_TOO_MANY_NAMES:
        return "the name table is full: raise streamd_options.max_names, or a low ulimit -f";
    case STREAMD_ERROR_TOO_MANY_CONTEXTS:
        return "256 contexts are open: leave some, and call streamd_flush";
    case STREAMD_ERROR_REFUSED:
        return "the daemon is another user's, too old, or has too many clients: see its log";
    case STREAMD_ERROR_SYSTEM:
        return "the system refused memory or a descriptor: raise the limit on open files (ulimit "
               "-n), "
               "memory (-v) or file size (-f); errno says which";
    case STREAMD_ERROR_NO_VOICE:
        return "no voice is available: for a play, allow more voices or raise its priority; for a "
               "new player, OpenAL has no source left: raise ALC_MONO_SOURCES";
    case STREAMD_ERROR_UNSUPPORTED:
        return "this format or feature is not supported here: see the call's comment in its header";
    case STREAMD_ERROR_NO_MEMORY:
        return "out of memory: let the allocator give streamd more, and try again";
    case STREAMD_ERROR_COMPACT:
        return "a compact sound cannot be pinned: read it, or acquire it with streamd_use.store = "
               "STREAMD_STORE_EXACT and .size set";
    }
    return "unknown status: it may come from a newer version of streamd";
}
