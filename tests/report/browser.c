#include "tests/report/browser.h"

#include "base/memory.h"
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

extern const char browser_probe[];

bool browser_is_installed(void)
{
    return process_run(ARGS("sh", "-c", "command -v chromium")).status == 0;
}

/* Chromium reads commands from descriptor 3 and replies on 4, which a shell sets up. */
static void start(browser_t *browser, const char *flag)
{
    int commands[2];
    int replies[2];
    CHECK(!pipe2(commands, O_CLOEXEC) && !pipe2(replies, O_CLOEXEC));
    int in = fcntl(commands[0], F_DUPFD, 10);
    int out = fcntl(replies[1], F_DUPFD, 10);
    char *script = text_format(
        "HOME=$0 exec chromium --user-data-dir=\"$0\" --headless --remote-debugging-pipe"
        " --window-size=1280,900 --use-angle=swiftshader --enable-unsafe-swiftshader --no-first-run"
        " --disable-background-networking --disable-component-update --disable-sync --disable-quic"
        " --host-resolver-rules='MAP * ~NOTFOUND' %s %s 3<&%d 4>&%d",
        geteuid() == 0 ? "--no-sandbox" : "", flag ? flag : "", in, out);
    const char *log = scratch_path("chromium.log");
    browser->process =
        process_start(ARGS("bash", "-c", script, scratch_path("chromium/")), log, log);
    free(script);
    CHECK(!close(in) && !close(out) && !close(commands[0]) && !close(replies[1]));
    browser->commands = fdopen(commands[1], "w");
    browser->replies = fdopen(replies[0], "r");
}

/* The next message, of which events are noted. The caller owns it. */
static json_t *receive(browser_t *browser)
{
    char *text = NULL;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', browser->replies) <= 0) {
        fprintf(stderr, "Chromium ended:\n%s", file_read(scratch_path("chromium.log"), NULL));
        abort();
    }
    json_t *message = json_loads(text, 0, NULL);
    const char *event = json_string_value(json_object_get(message, "method"));
    event = event ? event : "";
    browser->loaded |= !strcmp(event, "Page.loadEventFired");
    browser->requests += !strcmp(event, "Network.requestWillBeSent");
    bool failed = json_object_get(message, "error") || strstr(text, "\"exceptionDetails\"") ||
                  (!browser->allows_errors && strstr(text, "\"level\":\"error\""));
    if (failed)
        fprintf(stderr, "%s\n", text);
    free(text);
    CHECK(message && !failed);
    return message;
}

/* Takes over the parameters. The caller owns the result. */
static json_t *call(browser_t *browser, const char *method, json_t *parameters)
{
    json_t *command = json_pack("{si ss so ss*}", "id", ++browser->last_id, "method", method,
                                "params", parameters, "sessionId", browser->session);
    CHECK(command && !json_dumpf(command, browser->commands, 0));
    CHECK(fputc('\0', browser->commands) != EOF && !fflush(browser->commands));
    json_decref(command);
    json_t *result = NULL;
    while (!result) {
        json_t *message = receive(browser);
        if (json_integer_value(json_object_get(message, "id")) == browser->last_id)
            result = json_incref(json_object_get(message, "result"));
        json_decref(message);
    }
    return result;
}

/* Takes over the object. */
static const char *take_text(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    CHECK(text);
    text = scratch_keep(text_copy(text));
    json_decref(object);
    return text;
}

void browser_send(browser_t *browser, const char *method, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_decref(call(browser, method, json_vpack_ex(NULL, 0, format, arguments)));
    va_end(arguments);
}

browser_t browser_open(const char *path, const char *flag)
{
    browser_t browser = {0};
    start(&browser, flag);
    const char *target = take_text(
        call(&browser, "Target.createTarget", json_pack("{ss}", "url", "about:blank")), "targetId");
    browser.session = take_text(call(&browser, "Target.attachToTarget",
                                     json_pack("{ss sb}", "targetId", target, "flatten", true)),
                                "sessionId");
    browser_eval(&browser, "new Promise(done => document.readyState == 'complete' ? done() : "
                           "addEventListener('load', () => setTimeout(done)))");
    for (const char *const *method =
             ARGS("Page.enable", "Runtime.enable", "Log.enable", "Network.enable");
         *method; method++)
        browser_send(&browser, *method, "{}");
    browser_send(&browser, "Page.addScriptToEvaluateOnNewDocument", "{ss}", "source",
                 browser_probe);
    browser.loaded = false;
    browser_send(&browser, "Page.navigate", "{ss+}", "url", "file://", path);
    while (!browser.loaded)
        json_decref(receive(&browser));
    return browser;
}

void browser_close(browser_t *browser)
{
    if (!browser->process)
        return;
    /* It quits when its commands end. Its replies end with the last of its processes. */
    fclose(browser->commands);
    while (fgetc(browser->replies) != EOF)
        continue;
    fclose(browser->replies);
    process_wait(browser->process);
    *browser = (browser_t){0};
}

const char *browser_eval(browser_t *browser, const char *script)
{
    json_t *reply = call(browser, "Runtime.evaluate",
                         json_pack("{ss++ sb}", "expression", "Promise.resolve((", script,
                                   ")).then(String)", "awaitPromise", true));
    json_t *result = json_incref(json_object_get(reply, "result"));
    json_decref(reply);
    return take_text(result, "value");
}

double browser_cpu_ms(browser_t *browser)
{
    browser_send(browser, "Performance.enable", "{}");
    json_t *reply = call(browser, "Performance.getMetrics", json_object());
    const json_t *metrics = json_object_get(reply, "metrics");
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const json_t *metric = json_array_get(metrics, i);
        if (!strcmp(json_string_value(json_object_get(metric, "name")), "ProcessTime"))
            seconds = json_number_at(metric, "value");
    }
    json_decref(reply);
    CHECK(seconds > 0);
    return 1000 * seconds;
}

static void mouse(browser_t *browser, const char *type, const char *at, int by_x, int by_y)
{
    char *comma;
    double x = strtod(at, &comma) + by_x;
    CHECK(*comma == ',');
    browser_send(browser, "Input.dispatchMouseEvent", "{ss sf sf ss si}", "type", type, "x", x, "y",
                 strtod(comma + 1, NULL) + by_y, "button", "left", "clickCount", 1);
}

void browser_drag(browser_t *browser, const char *where, int by_x, int by_y)
{
    const char *at = browser_eval(browser, where);
    mouse(browser, "mousePressed", at, 0, 0);
    if (by_x || by_y)
        mouse(browser, "mouseMoved", at, by_x, by_y);
    mouse(browser, "mouseReleased", at, by_x, by_y);
}

void browser_scroll(browser_t *browser, const char *where, int by_y)
{
    char *comma;
    double x = strtod(browser_eval(browser, where), &comma);
    browser_send(browser, "Input.dispatchMouseEvent", "{ss sf sf si si}", "type", "mouseWheel", "x",
                 x, "y", strtod(comma + 1, NULL), "deltaX", 0, "deltaY", by_y);
}

void browser_press(browser_t *browser, const char *key)
{
    browser_send(browser, "Input.dispatchKeyEvent", "{ss ss ss}", "type", "keyDown", "key", key,
                 "text", strcmp(key, "Enter") ? "" : "\r");
}
