/* The vectors that the codec computes with: compiler vector extensions, and SSE2 or NEON for the
 * few operations that those lack. CODEC_PORTABLE turns both off, so that tests cover the plain
 * path. */
#ifndef STREAMD_CODEC_LANES_H
#define STREAMD_CODEC_LANES_H

#include <stdint.h>
#include <string.h>

typedef int16_t i16x8 __attribute__((vector_size(16)));
typedef uint16_t u16x8 __attribute__((vector_size(16)));
typedef int32_t i32x4 __attribute__((vector_size(16)));
typedef uint32_t u32x4 __attribute__((vector_size(16)));
typedef uint64_t u64x2 __attribute__((vector_size(16)));

static inline int16_t saturate(int64_t value)
{
    return (int16_t)(value < INT16_MIN ? INT16_MIN : value > INT16_MAX ? INT16_MAX : value);
}

static inline i16x8 lanes_load(const void *from)
{
    i16x8 lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

static inline void lanes_store(void *to, i16x8 lanes)
{
    memcpy(to, &lanes, sizeof lanes);
}

#ifdef __clang__
#define LANES_SHUFFLE(type, a, b, ...) __builtin_shufflevector((type)(a), (type)(b), __VA_ARGS__)
#else
#define LANES_SHUFFLE(type, a, b, ...) __builtin_shuffle((type)(a), (type)(b), (type){__VA_ARGS__})
#endif

/* Lanes 2n and 2n + 1, four times over. */
#define LANES_REPEAT_PAIR(lanes, n) ((i16x8)LANES_SHUFFLE(i32x4, lanes, lanes, n, n, n, n))

static inline i16x8 lanes_upper_half(i16x8 lanes)
{
    return (i16x8)LANES_SHUFFLE(i32x4, lanes, lanes, 2, 3, 2, 3);
}

#if defined(__SSE2__) && !defined(CODEC_PORTABLE)
#include <emmintrin.h>

/* Multiplies lane by lane, and adds each pair of products modulo 2^32. */
static inline u32x4 lanes_multiply_pairs(i16x8 a, i16x8 b)
{
    return (u32x4)_mm_madd_epi16((__m128i)a, (__m128i)b);
}

static inline i16x8 lanes_saturate(i32x4 low, i32x4 high)
{
    return (i16x8)_mm_packs_epi32((__m128i)low, (__m128i)high);
}

static inline i16x8 lanes_add_saturating(i16x8 a, i16x8 b)
{
    return (i16x8)_mm_adds_epi16((__m128i)a, (__m128i)b);
}

static inline i16x8 lanes_subtract_saturating(i16x8 a, i16x8 b)
{
    return (i16x8)_mm_subs_epi16((__m128i)a, (__m128i)b);
}

/* Moves each lane up by one, and puts zero in lane 0. */
static inline u16x8 lanes_move_up(u16x8 lanes)
{
    return (u16x8)_mm_slli_si128((__m128i)lanes, 2);
}
#elif defined(__aarch64__) && !defined(CODEC_PORTABLE)
#include <arm_neon.h>

static inline u32x4 lanes_multiply_pairs(i16x8 a, i16x8 b)
{
    int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return (u32x4)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

static inline i16x8 lanes_saturate(i32x4 low, i32x4 high)
{
    return (i16x8)vqmovn_high_s32(vqmovn_s32((int32x4_t)low), (int32x4_t)high);
}

static inline i16x8 lanes_add_saturating(i16x8 a, i16x8 b)
{
    return (i16x8)vqaddq_s16((int16x8_t)a, (int16x8_t)b);
}

static inline i16x8 lanes_subtract_saturating(i16x8 a, i16x8 b)
{
    return (i16x8)vqsubq_s16((int16x8_t)a, (int16x8_t)b);
}

static inline u16x8 lanes_move_up(u16x8 lanes)
{
    return (u16x8)vextq_u16(vdupq_n_u16(0), (uint16x8_t)lanes, 7);
}
#else
static inline u32x4 lanes_multiply_pairs(i16x8 a, i16x8 b)
{
    u32x4 even = (u32x4)((i32x4)((u32x4)a << 16) >> 16) * (u32x4)((i32x4)((u32x4)b << 16) >> 16);
    return even + (u32x4)((i32x4)a >> 16) * (u32x4)((i32x4)b >> 16);
}

static inline i16x8 lanes_saturate(i32x4 low, i32x4 high)
{
    i16x8 lanes = {0};
    for (int i = 0; i < 4; i++) {
        lanes[i] = saturate(low[i]);
        lanes[i + 4] = saturate(high[i]);
    }
    return lanes;
}

static inline i16x8 lanes_add_saturating(i16x8 a, i16x8 b)
{
    i16x8 sum = (i16x8)((u16x8)a + (u16x8)b), wrapped = ((a ^ sum) & (b ^ sum)) >> 15;
    return (sum & ~wrapped) | ((a >> 15 ^ INT16_MAX) & wrapped);
}

static inline i16x8 lanes_subtract_saturating(i16x8 a, i16x8 b)
{
    i16x8 rest = (i16x8)((u16x8)a - (u16x8)b), wrapped = ((a ^ b) & (a ^ rest)) >> 15;
    return (rest & ~wrapped) | ((a >> 15 ^ INT16_MAX) & wrapped);
}

static inline u16x8 lanes_move_up(u16x8 lanes)
{
    return (u16x8){0, lanes[0], lanes[1], lanes[2], lanes[3], lanes[4], lanes[5], lanes[6]};
}
#endif

#endif
