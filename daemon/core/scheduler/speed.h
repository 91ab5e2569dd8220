/* Learns how fast the device is from the loads that it does. */
#ifndef STREAMD_CORE_SPEED_H
#define STREAMD_CORE_SPEED_H

#include <stdbool.h>
#include <stdint.h>

#define SPEED_SAMPLES 16
#define ORDINARY_LOAD_BYTES 32768

typedef struct samples {
    float values[SPEED_SAMPLES];
    uint64_t count;
} samples_t;

typedef struct speed {
    double seek_us; /* what a read costs before its first byte */
    double us_per_byte;
    double demand; /* the share of its time that loads for holds have lately taken */
    int64_t demand_us;
    samples_t opens;
    samples_t seeks;
    samples_t transfers;
} speed_t;

/* Until it is measured, the device is taken for a hard disk. */
void speed_init(speed_t *speed);

void speed_note_open(speed_t *speed, int64_t elapsed_us);
void speed_note_read(speed_t *speed, uint64_t bytes, bool continued, int64_t elapsed_us);

/* Counts `busy_us` of work for holds into `demand`; with zero, only lets time pass. */
void speed_note_demand(speed_t *speed, int64_t now_us, double busy_us);

static inline double speed_read_us(const speed_t *speed, uint64_t bytes)
{
    return speed->seek_us + speed->us_per_byte * (double)bytes;
}

/* The time of an ordinary load, the unit in which heads and look-ahead are measured. */
static inline double speed_load_us(const speed_t *speed)
{
    return speed_read_us(speed, ORDINARY_LOAD_BYTES);
}

/* Whether a seek takes long enough to plan around. */
static inline bool speed_seeks_slowly(const speed_t *speed)
{
    return speed->seek_us >= 1000;
}

/* The chance that a load of `bytes`, or at least an ordinary one, asked for now, takes longer than
 * `latency_ms`. */
double speed_chance_late(const speed_t *speed, uint64_t bytes, uint32_t latency_ms);

#endif
