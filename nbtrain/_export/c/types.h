/* Counts and indices are as wide as a pointer. */
typedef ptrdiff_t nb_int;

typedef NB_BY_REAL(double, float) nb_real;

/* An array is a view of memory that the caller owns: {values, len}, or for a matrix, stored row
 * after row, {values, rows, columns}. An empty one may be {NULL, 0} or {NULL, 0, 0}.
 */
typedef struct { nb_real *at; nb_int len; } nb_Vector;
typedef struct { nb_real *at; nb_int len, columns; } nb_Matrix;
typedef struct { const nb_real *at; nb_int len; } nb_ConstVector;
typedef struct { const nb_real *at; nb_int len, columns; } nb_ConstMatrix;
typedef struct { nb_int *at; nb_int len; } nb_Indices;
