#include "daemon/core/scheduler/speed.h"

#include <math.h>

#define SMALLEST_TRANSFER_SAMPLE 16384
/* Waking the daemon, a loader and the daemon again. */
#define HAND_OVER_US 250.0
/* How fast the chance of waiting behind one more load falls off. */
#define QUEUE_DECAY 1.2
#define DEMAND_WINDOW_LOADS 100
#define SHORTEST_DEMAND_WINDOW_US 1e6

void speed_init(speed_t *speed)
{
    *speed = (speed_t){.seek_us = 12000, .us_per_byte = 1.0 / 80};
}

/* Adds a sample, and returns the value that `share` of the recent ones lie under. Unlike a mean,
 * that ignores one stalled load. */
static double add_sample(samples_t *samples, double value, double share)
{
    samples->values[samples->count++ % SPEED_SAMPLES] = (float)value;
    unsigned count = samples->count < SPEED_SAMPLES ? (unsigned)samples->count : SPEED_SAMPLES;
    float sorted[SPEED_SAMPLES] = {0};
    for (unsigned i = 0; i < count; i++) {
        unsigned at = i;
        for (; at > 0 && sorted[at - 1] > samples->values[i]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = samples->values[i];
    }
    return sorted[(unsigned)(share * (count - 1))];
}

void speed_note_open(speed_t *speed, int64_t elapsed_us)
{
    /* An open may include decoding, so it stands in for a seek only until reads have shown some. */
    if (speed->seeks.count < SPEED_SAMPLES / 4)
        speed->seek_us = add_sample(&speed->opens, (double)elapsed_us + 1, 0.5);
}

void speed_note_read(speed_t *speed, uint64_t bytes, bool continued, int64_t elapsed_us)
{
    double elapsed = (double)elapsed_us + 1;
    double transfer = speed->us_per_byte * (double)bytes;
    bool shows_transfer = continued || transfer > elapsed || transfer > 4 * speed->seek_us;
    if (shows_transfer && bytes >= SMALLEST_TRANSFER_SAMPLE) {
        /* One early read that was held up must not make the device look slow. */
        double usual = add_sample(&speed->transfers, elapsed / (double)bytes, 0.5);
        speed->us_per_byte = speed->transfers.count >= 3 ? usual : fmin(usual, speed->us_per_byte);
    } else if (!continued) {
        /* The upper quartile, because the page cache hides a slow disk from many reads. */
        double seek = add_sample(&speed->seeks, fmax(elapsed - transfer, 1), 0.75);
        if (speed->seeks.count >= SPEED_SAMPLES / 4 || !speed->opens.count)
            speed->seek_us = seek;
    }
}

void speed_note_demand(speed_t *speed, int64_t now_us, double busy_us)
{
    double window_us = fmax(DEMAND_WINDOW_LOADS * speed_load_us(speed), SHORTEST_DEMAND_WINDOW_US);
    double faded = speed->demand * exp((double)(speed->demand_us - now_us) / window_us);
    speed->demand = fmin(faded + busy_us / window_us, 1);
    speed->demand_us = now_us;
}

double speed_chance_late(const speed_t *speed, uint64_t bytes, uint32_t latency_ms)
{
    double spare_us =
        latency_ms * 1000.0 -
        speed_read_us(speed, bytes > ORDINARY_LOAD_BYTES ? bytes : ORDINARY_LOAD_BYTES) -
        HAND_OVER_US;
    return spare_us <= 0 ? 1 : exp(-QUEUE_DECAY * spare_us / (speed_load_us(speed) + HAND_OVER_US));
}
