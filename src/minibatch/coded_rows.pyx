"""The mini-batch search's copy of the rows: measured from their middle, shuffled, and rounded to one byte a value."""

from libc.math cimport sqrt
from libc.stdint cimport INT32_MAX, int8_t
from libc.string cimport memset

from ..assign.centering cimport Centering, choose_centerings
from ..assign.regions cimport MAX_REGIONS, Regions, sort_by_region
from ..data.metric cimport normalizes
from ..data.reader cimport fetch
from ..data.rows cimport subset, weight_factor, weight_of
from ..data.sample cimport random_order
from ..runtime.arena cimport alloc, alloc_each, alloc_zeroed
from ..runtime.arithmetic cimport round_up
from ..runtime.context cimport begin_phase, count_swept_rows, poll_interrupt, set_flag
from ..runtime.kernels cimport KM_CODE_PAD, km_batch, km_centering
from ..runtime.tuning cimport INT8_REGION_GAP
from .minibatch_tuning cimport BATCHES_MIN_ROWS_PER_CENTER, MAX_CODED_NORM, REGION_SHIFT


cdef struct Encoding:
    Rows rows  # those that have been drawn
    CodedRows* coded
    const Centering* centerings
    int64_t* ends  # of each region, among the drawn rows
    float** scratch
    bint too_long


cdef int allocate_codes(km_codes* codes, int64_t count, int64_t d, Memory* memory) except -1 nogil:
    codes.d, codes.stride = d, round_up(d, KM_CODE_PAD)
    codes.values = <int8_t*>alloc(memory, count, codes.stride)
    codes.scale = <float*>alloc(memory, 3 * count, sizeof(float))
    codes.norm, codes.error, codes.discount = codes.scale + count, codes.scale + 2 * count, NULL
    return 0


cdef int encode_rows(Context context, const Rows* rows, int k, int64_t max_rows, CodedRows* coded,
                     Memory* memory) except -1 nogil:
    """Returns False if too few rows have any weight, or if some row is too far out to be coded."""
    cdef Regions regions
    cdef int64_t starts[MAX_REGIONS + 1]
    cdef int64_t ends[MAX_REGIONS + 1]
    cdef Centering* centerings = choose_centerings(context, rows, k, INT8_REGION_GAP, &regions, memory)
    cdef int64_t j
    coded.drawn = <int64_t*>alloc(memory, rows.n, sizeof(int64_t))
    sort_by_region(context, rows, &regions, 1, coded.drawn, starts, ends)
    draw_rows(context, rows, max_rows, coded, ends, regions.count)
    if coded.n < BATCHES_MIN_ROWS_PER_CENTER * <int64_t>k:
        return False
    coded.place = <int32_t*>alloc(memory, coded.n, sizeof(int32_t))
    coded.weight = <float*>alloc(memory, coded.n, sizeof(float))
    random_order(context, coded.n, coded.place)
    allocate_codes(&coded.codes, coded.n, rows.d, memory)
    coded.unit, coded.zero = centerings.factor, NULL
    if normalizes(rows.metric) and regions.count == 1:
        coded.zero = <float*>alloc_zeroed(memory, coded.codes.stride, sizeof(float))
        for j in range(rows.d):
            coded.zero[j] = -centerings.packing.origin[j] * centerings.packing.factor[j]
    set_regions_apart(context, rows, centerings, &regions)
    cdef Encoding job = Encoding(subset(rows, coded.drawn, coded.n), coded, centerings, &ends[0],
                                 <float**>alloc_each(memory, context.threads, coded.codes.stride, sizeof(float)), False)
    for j in range(context.threads):
        memset(job.scratch[j], 0, coded.codes.stride * sizeof(float))
    begin_phase(context, b"coding", 1, coded.n)
    context.parallel_for(encode_task, &job, coded.n, rows.batch_rows, coded.n * (100.0 + 2 * rows.d))
    return not job.too_long


cdef int draw_rows(Context context, const Rows* rows, int64_t max_rows, CodedRows* coded, int64_t* ends,
                   int regions) except -1 nogil:
    """Thins out `coded.drawn`, which lists the rows of each region up to its entry in `ends`, evenly but at random.

    No row of weight 0 is left. Where weights are uneven, it takes more rows to tell as much as `max_rows` equal ones.
    """
    cdef double factor = weight_factor(rows), total = 0, squares = 0, weight
    cdef int64_t kept = 0, at = 0, members = 0, i
    cdef int64_t* order = coded.drawn
    cdef int region
    for i in range(rows.n):
        weight = weight_of(rows, i) * factor
        total, squares, members = total + weight, squares + weight * weight, members + (weight > 0)
        poll_interrupt(context, i)
    cdef double stratum = max(total * total / squares / max_rows, <double>members / (INT32_MAX - 1))
    cdef double target = context.uniform() * stratum
    members = 0
    for region in range(regions):
        for i in range(at, ends[region]):
            members += weight_of(rows, order[i]) > 0
            if weight_of(rows, order[i]) > 0 and (stratum <= 1 or members > target):
                order[kept], kept = order[i], kept + 1
                target = (kept + context.uniform()) * stratum
            poll_interrupt(context, i)
        at, ends[region] = ends[region], kept
    coded.n, coded.share = kept, <double>members / max(kept, 1)
    return 0


cdef void set_regions_apart(Context context, const Rows* rows, Centering* centerings, const Regions* regions) noexcept nogil:
    """From origins of their own, the regions would lie on top of one another. This moves each in a random direction, far
    enough that no cluster takes rows of two, but not so far that the codes become coarse."""
    cdef double shift = REGION_SHIFT / sqrt(rows.d)
    cdef int64_t j
    cdef int region
    for region in range(regions.count):
        if region != regions.main:
            for j in range(rows.d):
                centerings[region].packing.origin[j] += ((shift if context.random_bits() & 1 else -shift)
                                                         / centerings[region].packing.factor[j])


cdef void encode_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Encoding* job = <Encoding*>data
    cdef km_batch* batch = fetch(context, &job.rows, thread, start, NULL, end - start)
    cdef const km_centering* packing
    cdef double factor = weight_factor(&job.rows)
    cdef int region = 0, place, i
    for i in range(batch.count):
        while start + i >= job.ends[region]:
            region += 1
        packing, place = &job.centerings[region].packing, job.coded.place[start + i]
        context.kernels.encode_row(batch, i, packing.origin, packing.factor, job.scratch[thread], &job.coded.codes, place)
        job.coded.weight[place] = weight_of(&job.rows, start + i) * factor
        if not job.coded.codes.norm[place] < MAX_CODED_NORM:
            set_flag(&job.too_long)
    count_swept_rows(context, batch.count)
