# The C kernels as Cython sees them. kernels/kernels.h says what each field and function does. A struct here lists
# only the fields that Cython code uses. Like everything that is declared extern, the kernels are implicitly `noexcept`.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t


cdef extern from "kernels.h" nogil:
    enum:
        KM_OVERREAD
        KM_TILE
        KM_GROUP
        KM_MAX_IMAGE
        KM_IMAGE_RADIUS
        KM_IMAGE_STEPS
        KM_INT16_RADIUS
        KM_MAX_CHOICES
        KM_BATCH
        KM_STAMPS
        KM_GAIN_SHIFT
        KM_PRODUCT_ROWS
        KM_FEW_ROWS_STEP
        KM_KDTREE_COLUMNS
        KM_PAD
        KM_OCTET
        KM_CACHE_LINE
        KM_PARTS
        KM_MAX_TARGETS
        KM_CODE_PAD
        KM_LIST_ROWS

    ctypedef enum km_type:
        KM_FLOAT64
        KM_FLOAT32
        KM_FLOAT16
        KM_BFLOAT16
        KM_UINT8
        KM_SINT8

    ctypedef struct km_sparse_row:
        const int32_t* column
        int64_t count

    ctypedef struct km_batch:
        const char** row
        double* inverse_norm
        int count
        bint float64
        int64_t d
        bint scattered
        km_sparse_row* sparse

    ctypedef struct km_points:
        double* values
        int64_t stride
        const double* scale
        bint l1
        double* norms

    ctypedef struct km_centering:
        double* origin
        double* factor
        float* origin32
        float* factor32
        float norm_error, relative_error, abs_error
        bint l1
        const int32_t* centered
        int64_t n_centered
        double origin_length
        float extra_norm

    ctypedef struct km_packed_centers:
        float* values
        int k
        float spacing, error

    const float KM_MAX_PRICE, KM_MAX_INVERSE_WEIGHT

    ctypedef struct km_pricing:
        const float* low
        const float* high
        float inverse_weight[KM_TILE]
        float reach

    ctypedef struct km_kdnode:
        pass

    ctypedef struct km_kdtree:
        float* columns
        km_kdnode* nodes
        int64_t pitch
        int d
        int leaf_size
        int max_nodes

    ctypedef struct km_code_info:
        float norm
        float error

    ctypedef struct km_int8_centers:
        int8_t* codes
        float* scale
        float* norm
        float error

    ctypedef struct km_group:
        km_int8_centers coarse, fine
        int32_t* center
        int panels
        int stamp
        float decay[KM_PAD]

    ctypedef struct km_int8_rows:
        int8_t* codes
        km_code_info* info
        float* upper
        int64_t stride
        int octets

    ctypedef struct km_projection:
        int width
        int16_t* axes
        float axis_unit
        int32_t* centers
        float error

    ctypedef struct km_pairs:
        int32_t* row
        int32_t* center
        int64_t count, capacity

    ctypedef struct km_codes:
        int8_t* values
        float* scale
        float* norm
        float* error
        float* discount
        int64_t d, stride

    ctypedef struct km_choice:
        int32_t label
        float cost, regret

    ctypedef struct km_running_cluster:
        float* mean
        float* axis
        float weight, spread

    ctypedef struct km_sums:
        double* values
        double* rounder
        char* locks
        double factor
        int64_t stride
        int limbs

    ctypedef struct km_value_range:
        double largest
        double finest

    ctypedef struct km_kernels:
        const char* name
        int lanes
        int step

        int32_t (*locate_rows)(const char**, const char*, int64_t, const int32_t*, int) nogil
        void (*convert_rows)(const km_batch*, const char**, int64_t, km_type) nogil
        void (*read_points)(const km_batch*, double*, int64_t) nogil
        void (*scan_values)(const km_batch*, km_value_range*) nogil

        void (*squared_norm)(const double*, const km_points*, double*) nogil

        void (*tabulate_sparse)(const km_batch*, int, const km_points*, int, const double*, double*) nogil
        void (*measure)(const km_batch*, const km_points*, const int32_t*, const int32_t*, int, double*) nogil
        void (*measure_row)(const km_batch*, int, const km_points*, const int32_t*, int, double*) nogil
        void (*project_rows)(const km_batch*, const double*, const double*, double*) nogil
        void (*sort_positions)(const double*, int, int64_t*) nogil
        void (*select_nearest)(double*, int, int, int, int32_t*, double*) nogil
        bint (*inverse_norms)(const km_batch*, double*) nogil
        void (*transpose)(const km_batch*, double*) nogil
        void (*tabulate)(const double*, int, int64_t, const km_points*, int, double*, int64_t) nogil
        double (*sum_values)(const double*, const double*, int) nogil
        double (*max_value)(const double*, int) nogil
        int32_t (*closest)(const km_batch*, const km_points*, double*, double*) nogil

        double (*update_mean)(double*, const double*, double, double, const km_points*, const double*, double*) nogil
        void (*move_rows)(const km_batch*, const double*, const int32_t*, const int32_t*, const km_sums*) nogil
        void (*divide_sums)(const km_sums*, int64_t, double, double, double*) nogil

        int (*shrink_margins)(float*, const int32_t*, const float*, int, int, int32_t*) nogil
        void (*raise_upper_bounds)(float*, const int32_t*, const float*, int, int) nogil
        int (*list_overlaps)(const float*, const float*, int, int32_t*) nogil
        int (*list_changes)(const int32_t*, const int32_t*, int, int32_t*, int32_t*, int32_t*) nogil
        void (*keep_contested)(km_pairs*, int32_t*, int32_t*) nogil

        int (*list_beyond_reach)(const double*, const int32_t*, const double*, int, int32_t*) nogil
        int (*sum_savings)(const double*, int64_t, int, const int32_t*, int, const double*, const double*, double, double*,
                           int32_t*) nogil

        void (*encode_row)(const km_batch*, int, const double*, const double*, float*, const km_codes*, int64_t) nogil
        void (*encode_point)(const float*, bint, const km_codes*, int64_t) nogil
        float (*dot_floats)(const float*, const float*, int64_t) nogil
        void (*score_list)(const km_codes*, const int32_t*, int, const km_codes*, const int32_t*, int, float*) nogil
        km_choice (*choose_best)(const float*, const int32_t*, int) nogil
        void (*select_lowest)(const float*, int, int, int32_t*) nogil
        void (*absorb_rows)(const km_codes*, const int32_t*, const float*, int, float, float, km_running_cluster*,
                            float*) nogil
        void (*expanded_distances)(const double*, const double*, int, int64_t, const km_points*, const double*, int, double*,
                                   int64_t) nogil

        void (*project_codes)(const km_int8_rows*, int, const km_projection*, float*, float*) nogil
        void (*projected_bounds)(const float*, int, const km_projection*, const km_group*, int64_t, float*) nogil

        void (*few_rows_distances)(const km_batch*, const float*, int, int64_t, float*, float*, int64_t) nogil
        void (*float32_lower_bounds)(const km_batch*, const km_centering*, const km_packed_centers*, float*, float*) nogil
        void (*float32_nearest)(const km_batch*, const km_centering*, const km_packed_centers*, float*, int32_t*, float*,
                                float*) nogil
        void (*float32_candidates)(const km_batch*, const km_centering*, const km_packed_centers*, const km_pricing*, int,
                                   float*, int32_t*, int*) nogil
        void (*int16_candidates)(const km_batch*, const km_centering*, const km_packed_centers*, const km_pricing*, int,
                                 float*, int32_t*, int*) nogil

        void (*kdtree_add_rows)(const km_batch*, const km_centering*, const km_kdtree*, int) nogil
        void (*kdtree_build)(const km_kdtree*, int, const km_centering*, float*) nogil
        int (*kdtree_assign)(const km_kdtree*, const float*, int64_t, int, bint, float*, int32_t*, int32_t*) nogil
        void (*int16_quantize)(const km_batch*, const km_centering*, float, int16_t*) nogil
        void (*int16_nearest)(const km_batch*, const km_centering*, const km_packed_centers*, float*, int32_t*, float*,
                              float*) nogil

        void (*int8_quantize_rows)(const km_batch*, const km_centering*, float*, int8_t*, int64_t, km_code_info*) nogil
        void (*int8_quantize_center)(const double*, int64_t, const km_centering*, float*, km_group*, int, float*) nogil
        void (*age_bounds)(const km_group*, int, float*, int64_t, int, float*, int32_t*) nogil
        int (*list_expired)(const km_group*, const float*, const float*, int, int32_t*) nogil
        int (*int8_renew_bounds)(const km_int8_rows*, const km_group*, const km_centering*, int32_t*, int, float*,
                                 float*) nogil
        void (*int8_candidates)(const km_int8_rows*, const km_group*, const km_centering*, int32_t*, int, float*, float*,
                                km_pairs*) nogil


cdef extern from "scratch.h" nogil:
    int64_t km_float32_scratch_size(int64_t d, int64_t k, int64_t n_nearest)
    int64_t km_sparse_scratch_size(int64_t d, int64_t k, int64_t n_nearest, int64_t centered_values)
    int64_t km_candidates_pitch(int64_t k)
    int64_t km_int16_block_size(int64_t codes)
    int64_t km_kdtree_pitch(int64_t rows)
    int64_t km_kdtree_max_nodes(int64_t rows, int64_t leaf_size)
    int64_t km_kdtree_scratch_size(int64_t d, int64_t pitch, int64_t k)
    int64_t km_int8_scratch_size(int64_t slots)
    int64_t km_quantize_scratch_size(int64_t d)
    int64_t km_image_scratch_size(int64_t d)
    int64_t km_images_size(int64_t rows)
    int64_t km_int8_slot_bytes(int64_t octets)


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)


cdef inline km_batch batch_of(const char** points, int count, int64_t d) noexcept nogil:
    """Presents some padded float64 points to a kernel as a batch of rows."""
    return km_batch(row=points, inverse_norm=NULL, count=count, float64=True, d=d, scattered=False, sparse=NULL)
