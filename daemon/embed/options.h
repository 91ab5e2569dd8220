/* Turns the public options into the daemon's settings. */
#ifndef STREAMD_EMBED_OPTIONS_H
#define STREAMD_EMBED_OPTIONS_H

#include "daemon/settings/settings.h"

#include <streamd/embed.h>

/* The caller frees the settings, also after a failure. */
bool options_to_settings(const streamd_embed_options *options, settings_t *settings,
                         failure_t *failure);

#endif
