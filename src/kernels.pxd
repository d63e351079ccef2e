# The C kernels as Cython sees them. kernels/kernels.h says what each field means.
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t


cdef extern from "kernels.h" nogil:
    enum:
        KM_OVERREAD
        KM_TILE
        KM_GROUP
        KM_WORD_RADIUS
        KM_BATCH
        KM_STAMPS
        KM_GAIN_SHIFT
        KM_PRODUCT_ROWS
        KM_GLANCED
        KM_CELL_COLUMNS
        KM_CELL_DEPTH
        KM_PAD
        KM_PARTS
        KM_MOST_TARGETS

    ctypedef enum km_type:
        KM_FLOAT64
        KM_FLOAT32
        KM_FLOAT16
        KM_UINT8

    ctypedef struct km_stored:
        const int32_t* column
        int64_t count

    ctypedef struct km_batch:
        const char** row
        double* unit
        int count
        bint wide
        int64_t d
        bint scattered
        km_stored* stored

    ctypedef struct km_points:
        double* values
        int64_t stride
        const double* scale
        bint manhattan
        double* norms

    ctypedef struct km_frame:
        double* origin
        double* gain
        float* origin32
        float* gain32
        float norm_error
        float relative_error
        float blur
        bint manhattan
        const int32_t* centered
        int64_t n_centered
        double origin_length
        float extra_norm

    ctypedef struct km_tiled:
        float* values
        int k
        float unit
        float error

    ctypedef struct km_cell:
        pass

    ctypedef struct km_tree:
        float* lines
        km_cell* cells
        int64_t pitch
        int d
        int leaf
        int room

    ctypedef struct km_quantum:
        float scale
        float norm
        float error
        float total

    ctypedef struct km_layer:
        int8_t* codes
        float* scale
        float* norm
        float error

    ctypedef struct km_group:
        km_layer coarse
        km_layer fine
        int32_t* center
        int panels
        int stamp
        float decay[KM_PAD]

    ctypedef struct km_block:
        int8_t* codes
        km_quantum* quanta
        float* upper
        int64_t stride
        int octets

    ctypedef struct km_pairs:
        int32_t* row
        int32_t* center
        int64_t count
        int64_t room

    ctypedef struct km_sums:
        double* values
        double* rounder
        char* locks
        double gain
        int64_t stride
        int limbs

    ctypedef struct km_digits:
        double largest
        double finest

    ctypedef struct km_kernels:
        const char* name
        int lanes
        int step

        int32_t (*locate)(const char**, const char*, int64_t, const int32_t*, int) noexcept nogil
        void (*convert)(const km_batch*, const char**, int64_t, km_type) noexcept nogil
        void (*read)(const km_batch*, double*, int64_t) noexcept nogil
        void (*survey)(const km_batch*, km_digits*) noexcept nogil

        void (*square_length)(const double*, const km_points*, double*) noexcept nogil

        void (*tabulate_stored)(const km_batch*, int, const km_points*, int, const double*, double*) noexcept nogil
        void (*measure)(const km_batch*, const km_points*, const int32_t*, const int32_t*, int, double*) noexcept nogil
        void (*measure_row)(const km_batch*, int, const km_points*, const int32_t*, int, double*) noexcept nogil
        void (*places)(const double*, int, int64_t*) noexcept nogil
        void (*select)(double*, int, int, int, int32_t*, double*) noexcept nogil
        bint (*unit_factors)(const km_batch*, double*) noexcept nogil
        void (*transpose)(const km_batch*, double*) noexcept nogil
        void (*tabulate)(const double*, int, int64_t, const km_points*, int, double*, int64_t) noexcept nogil
        double (*total)(const double*, const double*, int) noexcept nogil
        double (*largest)(const double*, int) noexcept nogil
        int32_t (*closest)(const km_batch*, const km_points*, double*, double*) noexcept nogil

        double (*approach)(double*, const double*, double, double, const km_points*, const double*) noexcept nogil
        void (*transfer)(const km_batch*, const double*, const int32_t*, const int32_t*, const km_sums*) noexcept nogil
        void (*divide)(const km_sums*, int64_t, double, double, double*) noexcept nogil

        int (*narrow_margins)(float*, const int32_t*, const float*, int, int, int32_t*) noexcept nogil
        void (*raise_bounds)(float*, const int32_t*, const float*, int, int) noexcept nogil
        int (*overlaps)(const float*, const float*, int, int32_t*) noexcept nogil
        int (*changes)(const int32_t*, const int32_t*, int, int32_t*, int32_t*, int32_t*) noexcept nogil
        void (*contested)(km_pairs*, int32_t*, int32_t*) noexcept nogil

        int (*beyond)(const double*, const int32_t*, const double*, int, int32_t*) noexcept nogil
        int (*gains)(const double*, int64_t, int, const int32_t*, int, const double*, const double*, double, double*,
                     int32_t*) noexcept nogil

        int (*relax)(const double*, double, double, double, const double*, int64_t, double*, int64_t*, int) noexcept nogil

        void (*expand)(const double*, const double*, int, int64_t, const km_points*, const double*, int, double*,
                       int64_t) noexcept nogil

        void (*glance)(const km_batch*, const float*, int, int64_t, float*, float*, int64_t) noexcept nogil
        void (*floors)(const km_batch*, const km_frame*, const km_tiled*, float*, float*) noexcept nogil
        void (*rank)(const km_batch*, const km_frame*, const km_tiled*, float*, int32_t*, float*, float*) noexcept nogil
        void (*shortlist)(const km_batch*, const km_frame*, const km_tiled*, int, float*, int32_t*, int*) noexcept nogil

        void (*plant)(const km_batch*, const km_frame*, const km_tree*, int) noexcept nogil
        void (*grow)(const km_tree*, int, const km_frame*, float*) noexcept nogil
        int (*descend)(const km_tree*, const float*, int64_t, int, bint, float*, int32_t*, int32_t*) noexcept nogil
        void (*round_to_words)(const km_batch*, const km_frame*, float, int16_t*) noexcept nogil
        void (*rank_words)(const km_batch*, const km_frame*, const km_tiled*, float*, int32_t*, float*,
                           float*) noexcept nogil

        void (*quantize)(const km_batch*, const km_frame*, float*, int8_t*, int64_t, km_quantum*) noexcept nogil
        void (*interleave)(const double*, int64_t, const km_frame*, float*, km_group*, int, float*) noexcept nogil
        void (*age)(const km_group*, int, float*, int64_t, int, float*, int32_t*) noexcept nogil
        int (*expired)(const km_group*, const float*, const float*, int, int32_t*) noexcept nogil
        int (*bound)(const km_block*, const km_group*, const km_frame*, int32_t*, int, float*, float*) noexcept nogil
        void (*collect)(const km_block*, const km_group*, const km_frame*, int32_t*, int, float*, float*,
                        km_pairs*) noexcept nogil


cdef inline int64_t ceil_div(int64_t a, int64_t b) noexcept nogil:
    return (a + b - 1) // b


cdef inline int64_t round_up(int64_t a, int64_t multiple) noexcept nogil:
    return ceil_div(a, multiple) * multiple


cdef inline int64_t clamp(int64_t a, int64_t low, int64_t high) noexcept nogil:
    return low if a < low else high if a > high else a


cdef inline km_batch batch_of(const char** points, int count, int64_t d) noexcept nogil:
    """Padded float64 points as a batch."""
    return km_batch(row=points, unit=NULL, count=count, wide=True, d=d, scattered=False, stored=NULL)


cdef inline void add_carefully(double* total, double* lost, double part) noexcept nogil:
    """Adds to a sum of terms that are not negative, and keeps what rounding takes in `lost`."""
    cdef double before = total[0]
    total[0] = before + part
    lost[0] += min(before, part) - (total[0] - max(before, part))
