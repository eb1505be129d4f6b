/* GCC and Clang can name a vector register. Elsewhere, or with NB_SCALAR, `Lanes` is one real. */
#if defined(__GNUC__) && (defined(__SSE2__) || defined(__aarch64__)) && !defined(NB_SCALAR)
#if defined(__AVX512F__)
#define LANE_BYTES 64
#include <immintrin.h>
#define FIRST_LANES(count) (NB_BY_REAL(__mmask8, __mmask16))((1 << (count)) - 1)
#elif defined(__AVX__)
#define LANE_BYTES 32
#else
#define LANE_BYTES 16
#endif
typedef nb_real Lanes __attribute__((vector_size(LANE_BYTES), aligned(sizeof(nb_real)), may_alias));
#define LANE(lanes, n) (lanes)[n]
#else
typedef nb_real Lanes;
#define LANE(lanes, n) (lanes)
#endif

#define LANES ((nb_int)(sizeof(Lanes) / sizeof(nb_real)))

#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define INLINED inline __attribute__((always_inline))
#else
#define INLINED inline
#endif

/* `value` on every lane */
static INLINED Lanes broadcast(nb_real value)
{
    Lanes zeros = {0};
    return value - zeros;
}

/* row[start:] on the first `count` lanes, and 0 on any others */
static INLINED Lanes load(nb_ConstVector row, nb_int start, nb_int count)
{
    /* Without volatile, GCC may load it again for each use. */
    if (count >= LANES) return *(const volatile Lanes *)(row.at + start);
    Lanes lanes = {0};
#ifdef FIRST_LANES
    if (count <= 0) return lanes;
    return NB_BY_REAL(_mm512_maskz_loadu_pd, _mm512_maskz_loadu_ps)(
        FIRST_LANES(count), row.at + start);
#else
    for (nb_int n = 0; n < count; n++) LANE(lanes, n) = row.at[start + n];
    return lanes;
#endif
}

/* table[start:, column], on all the lanes */
static INLINED Lanes load_column(nb_ConstMatrix table, nb_int start, nb_int column)
{
    Lanes lanes = {0};
    for (nb_int n = 0; n < LANES; n++) LANE(lanes, n) = AT(table, start + n, column);
    return lanes;
}

/* Write the first `count` lanes to row[start:]. */
static INLINED void store(Lanes lanes, nb_Vector row, nb_int start, nb_int count)
{
    if (count >= LANES) *(Lanes *)(row.at + start) = lanes;
#ifdef FIRST_LANES
    else if (count > 0) NB_BY_REAL(_mm512_mask_storeu_pd, _mm512_mask_storeu_ps)(
        row.at + start, FIRST_LANES(count), lanes);
#else
    else for (nb_int n = 0; n < count; n++) row.at[start + n] = LANE(lanes, n);
#endif
}

static INLINED nb_real sum_lanes(Lanes lanes)
{
#ifdef FIRST_LANES
    return NB_BY_REAL(_mm512_reduce_add_pd, _mm512_reduce_add_ps)(lanes);
#else
    nb_real total = LANE(lanes, 0);
    for (nb_int n = 1; n < LANES; n++) total += LANE(lanes, n);
    return total;
#endif
}

/* Add the three sums to as many of out[:3] as there are. */
static INLINED void add_lane_sums(Lanes first, Lanes second, Lanes third, nb_Vector out)
{
    if (out.len > 0) out.at[0] += sum_lanes(first);
    if (out.len > 1) out.at[1] += sum_lanes(second);
    if (out.len > 2) out.at[2] += sum_lanes(third);
}
