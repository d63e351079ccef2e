"""Finding regions: sets of rows that lie far apart, so that the screens can work on each from an origin of its own.

A screen's error grows with a row's distance from the origin. If some rows hold a sentinel such as -9999, no one origin is
near all rows, and the error can exceed the distances between centers. Such sets are separated by a wide, empty gap in some
column, which a small sample shows. Regions change only the time of a screen, but they steer the mini-batch search.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memset

from ..data.batch cimport normalized_value_at
from ..data.metric cimport length_of
from ..data.reader cimport fetch, read_row
from ..data.referee cimport raw_between
from ..data.rows cimport scale_of
from ..runtime.arena cimport Scope, alloc, alloc_zeroed, close_scope, open_scope
from ..runtime.arithmetic cimport ceil_div, clamp, hash64, round_up
from ..runtime.kernels cimport KM_BATCH, km_batch
from ..runtime.tuning cimport REGION_GAP, UNSCREENABLE_GAP

cdef enum:
    MIN_SAMPLED = 16  # fewer rows than this say nothing about gaps
    USUAL_SAMPLED = 64  # the mean of this many rows adds only 1/64 to the squared distances from the origin
    REGION_SHARE = 64  # a region has at least one in this many of the sampled rows, and at least two
    MAX_GAPS = 64  # a heavy tail has a gap before every row, and each takes a pass over the sample
    ROWS_PER_TASK = 4096


cdef int find_regions(Context context, const Rows* rows, int k, double gap, RegionSample* sample, Regions* regions,
                      Memory* memory) except -1 nogil:
    """Samples the rows, and cuts them at gaps that are `gap` times as wide as the distance between two nearby rows.

    The rows beyond a gap need a region only if they are enough for about 1.5 of the k centers, since a lone center has no
    rival nearby. For the same reason the copies of one row count once, with two exceptions. One is that they are too far
    out to be screened at all. The other is the int8 screen, which asks for a smaller gap: it would leave the rows near a
    far center to float32 in every sweep.
    """
    regions.count, regions.main, regions.saw_zero_rows = 1, 0, read_sample(context, rows, sample, memory)
    cdef int min_rows = max(2, sample.count // REGION_SHARE, <int>(1.5 * sample.count / k))
    cdef int distinct[MAX_REGIONS]
    cdef int region = 0, gaps = 0, i
    cdef double near = 0, far = 0
    if sample.count < MIN_SAMPLED:
        return 0
    measure_steps(context, rows, sample, &near, &far)
    if not far > near * gap:
        return 0
    cdef bint count_copies = gap < REGION_GAP or far > UNSCREENABLE_GAP * near
    while region < regions.count and gaps < MAX_GAPS:
        if cut_region(rows, sample, regions, region, near * gap, min_rows, count_copies):
            gaps += 1
        else:
            region += 1
    memset(distinct, 0, sizeof(distinct))
    for i in range(sample.count):
        distinct[sample.region[i]] += not sample.copy[i]
    for region in range(regions.count):
        if distinct[region] > distinct[regions.main]:
            regions.main = region
    return 0


cdef int read_sample(Context context, const Rows* rows, RegionSample* sample, Memory* memory) except -1 nogil:
    """Cuts the rows into equal strata, reads one row from each, and returns whether any was a zero row.

    Small inputs give one row in 32, to keep a call cheap. Large ones give up to one in 256, so that smaller regions show.
    """
    cdef int64_t count = min(rows.n, max(clamp(rows.n // 32, 4, USUAL_SAMPLED), min(rows.n // 256, <int64_t>MAX_SAMPLED)))
    cdef int64_t stratum = rows.n // count, row, i
    cdef double* point = <double*>alloc(memory, count * rows.stride, sizeof(double))
    sample.count = 0
    for i in range(count):
        # The hash's top 32 bits, read as a fraction, give the position in the stratum.
        row = i * stratum + <int64_t>((hash64(i + 1) >> 32) * <uint64_t>min(stratum, 1 << 30) >> 32)
        if read_row(context, rows, 0, row, point) or (sample.count == 0 and i == count - 1):
            sample.point[sample.count], sample.region[sample.count] = point, 0
            sample.stray[sample.count] = sample.copy[sample.count] = False
            sample.count += 1
            point += rows.stride
    return sample.count < count


cdef void measure_steps(Context context, const Rows* rows, RegionSample* sample, double* near, double* far) noexcept nogil:
    """Measures the step from each distinct row to the next. `far` gets the longest, and `near` the second shortest, which
    is likely to stay inside one region. A step of zero shows a repeated row, and its later copies are marked."""
    cdef double shortest = INFINITY, second = INFINITY, longest = 0, raw
    cdef int last = 0, i, other
    for i in range(1, sample.count):
        if sample.copy[i]:
            continue
        raw = raw_between(context, rows, sample.point[last], sample.point[i])
        if raw == 0:
            for other in range(i, sample.count):
                sample.copy[other] |= memcmp(sample.point[other], sample.point[last], rows.d * sizeof(double)) == 0
        else:
            second, shortest, longest = min(second, max(shortest, raw)), min(shortest, raw), max(longest, raw)
            last = i
    near[0], far[0] = length_of(rows.metric, second), length_of(rows.metric, longest)


cdef bint cut_region(const Rows* rows, RegionSample* sample, Regions* regions, int region, double min_gap, int min_rows,
                     bint count_copies) noexcept nogil:
    """Looks for a gap in the region's widest column, and returns whether there is one.

    The rows on the gap's smaller side become a new region or, if there are fewer than `min_rows`, strays.
    """
    cdef int members[MAX_SAMPLED]
    cdef int count = 0, above = 0, i
    cdef double low, high, widest = 0, start = 0, width = 0, value
    cdef int64_t column = -1, j
    for i in range(sample.count):
        members[count] = i
        count += sample.region[i] == region and not (sample.stray[i] or (sample.copy[i] and not count_copies))
    for j in range(rows.d):
        low, high = INFINITY, -INFINITY
        for i in range(count):
            low, high = min(low, sample.point[members[i]][j]), max(high, sample.point[members[i]][j])
        if (high - low) * scale_of(rows, j) > widest:
            widest, column, start, width = (high - low) * scale_of(rows, j), j, low, high - low
    if not min_gap < widest < INFINITY:
        return False
    # The gap is looked for at 30% and at 70% of the range, because with sentinels at both ends the bulk lies in the middle.
    for j in range(2):
        low, high, above = -INFINITY, INFINITY, 0
        for i in range(count):
            value = sample.point[members[i]][column]
            if value > start + (0.3 + 0.4 * j) * width:
                high, above = min(high, value), above + 1
            else:
                low = max(low, value)
        if 0 < above < count and (high - low) / width * widest > min_gap:
            break
    else:
        return False

    cdef Cut cut = Cut(column, low + (high - low) / 2, 2 * above < count, region)
    cdef bint large = min(above, count - above) >= min_rows and regions.count < MAX_REGIONS
    for i in range(sample.count):
        if sample.region[i] == region and (sample.point[i][column] > cut.value) == cut.above:
            if large:
                sample.region[i] = regions.count
            else:
                sample.stray[i] = True
    if large:
        regions.cuts[regions.count - 1] = cut
        regions.count += 1
    return True


cdef struct Sorting:
    const Rows* rows
    const Regions* regions
    uint8_t* region  # of each row
    int64_t* offsets  # for each task and region: first the number of its rows, and then where in `order` they go
    int64_t* order


cdef int sort_by_region(Context context, const Rows* rows, const Regions* regions, int64_t multiple, int64_t* order,
                        int64_t* starts, int64_t* ends) except -1 nogil:
    """Lists each region's rows, ascending, from order[starts[r]] up to order[ends[r]].

    Each start is a multiple of `multiple`. One more list follows those of the regions. It has the zero rows, if a scan
    has found any.
    """
    cdef Scope scope = open_scope(&context.arena)
    cdef int64_t tasks = ceil_div(rows.n, ROWS_PER_TASK), lists = regions.count + 1, place = 0, at, region, task
    cdef Sorting job = Sorting(rows, regions, <uint8_t*>alloc(scope.memory, rows.n, 1),
                               <int64_t*>alloc_zeroed(scope.memory, tasks * lists, sizeof(int64_t)), order)
    context.parallel_for(classify_task, &job, rows.n, ROWS_PER_TASK, rows.n * (10.0 + 2 * regions.count))
    for region in range(lists):
        starts[region] = place = round_up(place, multiple)
        for task in range(tasks):
            at = task * lists + region
            job.offsets[at], place = place, place + job.offsets[at]
        ends[region] = place
    context.parallel_for(list_task, &job, rows.n, ROWS_PER_TASK, 4.0 * rows.n)
    close_scope(&scope)
    return 0


cdef void classify_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    """Finds each row's region, and counts the rows of each. The loops have no branch on the data."""
    cdef Sorting job = (<Sorting*>data)[0]
    cdef int region[KM_BATCH]
    cdef int lists = job.regions.count + 1, count, found, c, i
    cdef int64_t* counts = job.offsets + start // ROWS_PER_TASK * lists
    cdef km_batch* batch = NULL
    cdef Cut cut
    while start < end:
        count = min(<int64_t>job.rows.batch_rows, end - start)
        memset(region, 0, count * sizeof(int))
        if job.regions.count > 1:
            batch = fetch(context, job.rows, thread, start, NULL, count)
        for c in range(job.regions.count - 1):
            cut = job.regions.cuts[c]
            for i in range(count):
                region[i] += (c + 1 - cut.parent) * ((region[i] == cut.parent)
                                                     & ((value_in_column(batch, i, cut.column) > cut.value) == cut.above))
        if job.rows.has_zero_rows:
            for i in range(count):
                region[i] = lists - 1 if job.rows.inverse_norm[start + i] == 0 else region[i]
        for i in range(count):
            job.region[start + i] = region[i]
        for c in range(lists):
            found = 0
            for i in range(count):
                found += region[i] == c
            counts[c] += found
        start += count


cdef inline double value_in_column(const km_batch* batch, int row, int64_t column) noexcept nogil:
    cdef int64_t e
    if batch.sparse == NULL:
        return normalized_value_at(batch, row, column)
    for e in range(batch.sparse[row].count - 1, -1, -1):
        if batch.sparse[row].column[e] == column:
            return normalized_value_at(batch, row, e)
    return 0


cdef void list_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    """Writes the rows into `order`. It takes one region at a time, which needs no branch on the data."""
    cdef Sorting job = (<Sorting*>data)[0]
    cdef const int64_t* offsets = job.offsets + start // ROWS_PER_TASK * (job.regions.count + 1)
    cdef int count = end - start, left = count, region = 0, found, i
    cdef int listed[ROWS_PER_TASK + 1]
    cdef int64_t* order
    while left:
        found, order = 0, job.order + offsets[region]
        for i in range(count):
            listed[found] = i
            found += job.region[start + i] == region
        for i in range(found):
            order[i] = start + listed[i]
        left, region = left - found, region + 1
