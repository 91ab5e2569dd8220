/* One page in headless Chromium, driven over its DevTools pipe. probe.js runs in the page before
 * the page's own script. An exception or an error in the page aborts, as does any other failure. */
#ifndef STREAMD_TESTS_BROWSER_H
#define STREAMD_TESTS_BROWSER_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct browser {
    pid_t process;
    FILE *commands;
    FILE *replies;
    const char *session;
    int last_id;
    bool loaded;
    unsigned requests; /* for anything, the page itself included */
    bool allows_errors;
} browser_t;

/* Whether `chromium` is on PATH. */
bool browser_is_installed(void);

/* Returns once the page has loaded. `flag` is one more for Chromium, and may be NULL. */
browser_t browser_open(const char *path, const char *flag);
void browser_close(browser_t *browser);

/* The value of a script's last expression, awaited and as a string that lives until exit. */
const char *browser_eval(browser_t *browser, const char *script);

/* The CPU time of the page's process so far. */
double browser_cpu_ms(browser_t *browser);

/* Sends a DevTools command, with parameters as for json_pack, and waits for it. */
void browser_send(browser_t *browser, const char *method, const char *format, ...);

/* Real input. `where` is a script that gives [x, y] in the window. A drag by nothing is a click. */
void browser_drag(browser_t *browser, const char *where, int by_x, int by_y);
void browser_scroll(browser_t *browser, const char *where, int by_y);
void browser_press(browser_t *browser, const char *key);

#endif
