/* A literal of the real type, so that arithmetic in float is never promoted to double */
#define R(literal) ((nb_real)literal)

#define math_atanh NB_BY_REAL(atanh, atanhf)
#define math_copysign NB_BY_REAL(copysign, copysignf)
#define math_fabs NB_BY_REAL(fabs, fabsf)
#define math_log NB_BY_REAL(log, logf)
#define math_sqrt NB_BY_REAL(sqrt, sqrtf)

static inline nb_int math_ceil(nb_real x) { return (nb_int)NB_BY_REAL(ceil, ceilf)(x); }

/* As Python's: the first, unless the second surely beats it. fmin and fmax would swallow a NaN. */
static inline nb_real real_min(nb_real a, nb_real b) { return b < a ? b : a; }
static inline nb_real real_max(nb_real a, nb_real b) { return b > a ? b : a; }
static inline nb_int int_min(nb_int a, nb_int b) { return b < a ? b : a; }
static inline nb_int int_max(nb_int a, nb_int b) { return b > a ? b : a; }

/* Python's // and %, which round down where C's round towards 0 */
static inline nb_int floor_div(nb_int a, nb_int b) { return a / b - (a % b && (a ^ b) < 0); }
static inline nb_int floor_mod(nb_int a, nb_int b) { return a - floor_div(a, b) * b; }
static inline int64_t wide_floor_div(int64_t a, int64_t b) { return a / b - (a % b && (a ^ b) < 0); }
static inline int64_t wide_floor_mod(int64_t a, int64_t b) { return a - wide_floor_div(a, b) * b; }

typedef union { nb_real real; NB_BY_REAL(uint64_t, uint32_t) bits; } RealBits;

/* For |x| < 2^21. The sum has no bits left for a fraction. Its low bits are read, where Python
 * subtracts again, so that no compiler can cancel the two.
 */
static inline nb_real round_to_integer(nb_real x)
{
    RealBits rounder = {R(NB_BY_REAL(6755399441055744.0, 12582912.0))};  /* 1.5 · 2^52 or 2^23 */
    RealBits sum = {x + rounder.real};
    return (nb_real)(int32_t)(sum.bits - rounder.bits);
}

/* 2 to an integer exponent in the normal range, made by writing its bits */
static inline nb_real exp2_integer(nb_real exponent)
{
    /* 2^52 + 1023 or 2^23 + 127, which leaves the biased exponent in the lowest bits */
    RealBits power = {exponent + R(NB_BY_REAL(4503599627371519.0, 8388735.0))};
    power.bits <<= NB_BY_REAL(52, 23);
    return power.real;
}

/* a[i, j] */
#define AT(a, i, j) (a).at[(i) * (a).columns + (j)]

/* The end of a[low:]. As in Python, a slice that passes the end of its array stops there. */
#define END PTRDIFF_MAX

/* a[low:high] */
static inline nb_Vector slice(nb_Vector a, nb_int low, nb_int high)
{
    high = int_min(high, a.len);
    low = int_min(low, high);
    nb_Vector view = {a.at + low, high - low};
    return view;
}

static inline nb_ConstVector const_slice(nb_ConstVector a, nb_int low, nb_int high)
{
    high = int_min(high, a.len);
    low = int_min(low, high);
    nb_ConstVector view = {a.at + low, high - low};
    return view;
}

/* a[low:high] of a matrix */
static inline nb_Matrix slice_rows(nb_Matrix a, nb_int low, nb_int high)
{
    high = int_min(high, a.len);
    low = int_min(low, high);
    nb_Matrix view = {a.at + low * a.columns, high - low, a.columns};
    return view;
}

static inline nb_ConstMatrix const_slice_rows(nb_ConstMatrix a, nb_int low, nb_int high)
{
    high = int_min(high, a.len);
    low = int_min(low, high);
    nb_ConstMatrix view = {low > 0 ? a.at + low * a.columns : a.at, high - low, a.columns};
    return view;  /* C forbids adding even 0 to the NULL of an empty omega */
}

/* a[i] of a matrix */
static inline nb_Vector get_row(nb_Matrix a, nb_int i)
{
    nb_Vector row = {a.at + i * a.columns, a.columns};
    return row;
}

static inline nb_ConstVector const_get_row(nb_ConstMatrix a, nb_int i)
{
    nb_ConstVector row = {a.at + i * a.columns, a.columns};
    return row;
}

/* `flat` as a matrix, with as many complete rows as fit */
static inline nb_Matrix as_matrix(nb_Vector flat, nb_int columns)
{
    nb_Matrix view = {flat.at, flat.len / columns, columns};
    return view;
}

static inline nb_ConstMatrix const_as_matrix(nb_ConstVector flat, nb_int columns)
{
    nb_ConstMatrix view = {flat.at, flat.len / columns, columns};
    return view;
}

static inline nb_ConstVector as_const_vector(nb_Vector a)
{
    nb_ConstVector view = {a.at, a.len};
    return view;
}

static inline nb_ConstMatrix as_const_matrix(nb_Matrix a)
{
    nb_ConstMatrix view = {a.at, a.len, a.columns};
    return view;
}

/* A matrix as one vector */
static inline nb_Vector as_vector(nb_Matrix a)
{
    nb_Vector view = {a.at, a.len * a.columns};
    return view;
}

static inline nb_ConstVector const_as_vector(nb_ConstMatrix a)
{
    nb_ConstVector view = {a.at, a.len * a.columns};
    return view;
}
