"""Finding groups of rows that lie far apart, so that the screens can work on each from an origin of its own.

A screen's error grows with a row's distance from the origin. If some rows hold a code such as -9999, no one origin is near
them all, and the error can exceed the gaps between their centers. Such groups are separated by a wide, empty gap in some
column, which a small sample shows. Regions change the time, never the result.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy, memset

from .arena cimport Scope, close_scope, open_scope, take
from .distance cimport between
from .kernels cimport KM_BATCH, ceil_div, clamp, km_batch, round_up
from .metric cimport length_of
from .rows cimport value_at
from .run cimport scramble
from .tuning cimport INT8_REGION_GAP, REGION_GAP, UNSCREENABLE_GAP

cdef enum:
    LEAST_SAMPLED = 16  # fewer rows than this say nothing about gaps
    REGION_SHARE = 64  # a region has at least one in this many of the sampled rows, and at least two
    MOST_GAPS = 64  # a heavy tail has a gap before every row, and each takes a pass over the sample
    ROWS_PER_TASK = 4096


cdef int read_sample(Rows rows, Sample* sample, Memory* memory) except -1 nogil:
    """One row from each of some even strata. The mean of 64 adds only 1/64 to the rows' squared distances from it; large
    inputs get more, so that smaller regions show."""
    cdef int64_t count = min(rows.n, max(clamp(rows.n // 32, 4, 64), min(rows.n // 256, <int64_t>MOST_SAMPLED)))
    cdef int64_t stratum = rows.n // count, row, i
    cdef double* point = <double*>take(memory, count * rows.stride, sizeof(double))
    sample.count, sample.saw_zero_rows = 0, False
    for i in range(count):
        row = i * stratum + <int64_t>((scramble(i + 1) >> 32) * <uint64_t>min(stratum, 1 << 30) >> 32)
        rows.read(0, row, point)
        if rows.metric.unit and rows.readers[0].batch.unit[0] == 0 and (sample.count or i < count - 1):
            sample.saw_zero_rows = True
        else:
            sample.point[sample.count], sample.region[sample.count] = point, 0
            sample.stray[sample.count] = sample.copy[sample.count] = False
            sample.count += 1
            point += rows.stride
    return 0


cdef void find_regions(Rows rows, Sample* sample, int k, bint for_int8, Regions* regions) noexcept nogil:
    """Among k centers, a group needs a region only if it is large enough to get several: one center has no rival nearby.

    Nor do the copies of one row need a region, unless they are too far to screen at all. But int8 leaves the rows near a
    far center to float32 in every sweep, so there they do.
    """
    cdef int least = max(2, sample.count // REGION_SHARE, <int>(1.5 * sample.count / k))
    cdef int distinct[MOST_REGIONS]
    cdef int region = 0, gaps = 0, i
    cdef double near = 0, far = 0
    regions.count, regions.main = 1, 0
    if sample.count < LEAST_SAMPLED:
        return
    measure_steps(rows, sample, &near, &far)
    cdef double least_gap = near * (INT8_REGION_GAP if for_int8 else REGION_GAP)
    if not far > least_gap:
        return
    cdef bint for_copies = for_int8 or far > UNSCREENABLE_GAP * near
    while region < regions.count and gaps < MOST_GAPS:
        if cut_region(rows, sample, regions, region, least_gap, least, for_copies):
            gaps += 1
        else:
            region += 1
    memset(distinct, 0, sizeof(distinct))
    for i in range(sample.count):
        distinct[sample.region[i]] += not sample.copy[i]
    for region in range(regions.count):
        if distinct[region] > distinct[regions.main]:
            regions.main = region


cdef void measure_steps(Rows rows, Sample* sample, double* near, double* far) noexcept nogil:
    """Steps from each distinct row to the next. `near` gets the second shortest step, which is likely to stay inside a
    group, and `far` the longest. A step of zero shows a row that is common, and its copies are marked."""
    cdef double shortest = INFINITY, second = INFINITY, longest = 0, raw
    cdef int last = 0, i, other
    for i in range(1, sample.count):
        if sample.copy[i]:
            continue
        raw = between(rows, sample.point[last], sample.point[i])
        if raw == 0:
            for other in range(i, sample.count):
                sample.copy[other] |= memcmp(sample.point[other], sample.point[last], rows.d * sizeof(double)) == 0
        else:
            second, shortest, longest = min(second, max(shortest, raw)), min(shortest, raw), max(longest, raw)
            last = i
    near[0], far[0] = length_of(rows.metric, second), length_of(rows.metric, longest)


cdef bint cut_region(Rows rows, Sample* sample, Regions* regions, int region, double least_gap, int least,
                     bint for_copies) noexcept nogil:
    """Looks for a gap in the region's widest column. The rows on its smaller side become a region or, if there are fewer
    than `least`, strays. Returns whether there was a gap."""
    cdef int members[MOST_SAMPLED]
    cdef int count = 0, above = 0, i
    cdef double low, high, widest = 0, start = 0, width = 0, unit, value
    cdef int64_t column = -1, j
    for i in range(sample.count):
        members[count] = i
        count += sample.region[i] == region and not (sample.stray[i] or (sample.copy[i] and not for_copies))
    for j in range(rows.d):
        low, high = INFINITY, -INFINITY
        for i in range(count):
            low, high = min(low, sample.point[members[i]][j]), max(high, sample.point[members[i]][j])
        unit = rows.scale[j] if rows.scale != NULL else 1
        if (high - low) * unit > widest:
            widest, column, start, width = (high - low) * unit, j, low, high - low
    if not least_gap < widest < INFINITY:
        return False
    # Not in the middle of the range, where the bulk lies if there is a code on either side of it.
    for j in range(2):
        low, high, above = -INFINITY, INFINITY, 0
        for i in range(count):
            value = sample.point[members[i]][column]
            if value > start + (0.3 + 0.4 * j) * width:
                high, above = min(high, value), above + 1
            else:
                low = max(low, value)
        if 0 < above < count and (high - low) / width * widest > least_gap:
            break
    else:
        return False

    cdef Cut cut = Cut(column, low + (high - low) / 2, 2 * above < count, region)
    cdef bint large = min(above, count - above) >= least and regions.count < MOST_REGIONS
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
    void* rows
    const Regions* regions
    uint8_t* region  # of each row
    int64_t* places  # for each task and region: first its number of rows, and then where they go
    int64_t* order


cdef int sort_by_region(Rows rows, const Regions* regions, int64_t multiple, int64_t* order, int64_t* starts,
                        int64_t* ends) except -1 nogil:
    """Lists each region's rows, ascending, from order[starts[r]] up to order[ends[r]]. Each start is a `multiple`.

    There is one more list than there are regions. It has the zero rows that a survey under cosine has found.
    """
    cdef Scope scope = open_scope(&rows.run.arena)
    cdef int64_t tasks = ceil_div(rows.n, ROWS_PER_TASK), lists = regions.count + 1, place = 0, at, region, task
    cdef Sorting job = Sorting(<void*>rows, regions, <uint8_t*>take(scope.memory, rows.n, 1),
                               <int64_t*>take(scope.memory, tasks * lists, sizeof(int64_t)), order)
    rows.run.spread(classify_task, &job, tasks, rows.n * (10.0 + 2 * regions.count))
    for region in range(lists):
        starts[region] = place = round_up(place, multiple)
        for task in range(tasks):
            at = task * lists + region
            job.places[at], place = place, place + job.places[at]
        ends[region] = place
    rows.run.spread(list_task, &job, tasks, 4.0 * rows.n)
    close_scope(&scope)
    return 0


cdef void classify_task(void* job, int64_t task, int thread) noexcept nogil:
    classify(<Rows>(<Sorting*>job).rows, <Sorting*>job, task, thread)


cdef void classify(Rows rows, const Sorting* job, int64_t task, int thread) noexcept nogil:
    cdef int64_t start = task * ROWS_PER_TASK, end = min(rows.n, start + ROWS_PER_TASK)
    cdef int64_t counts[MOST_REGIONS + 1]
    cdef int region[KM_BATCH]
    cdef int lists = job.regions.count + 1, count, found, c, i
    cdef uint8_t* out = job.region
    cdef km_batch* batch = NULL
    cdef double value
    cdef Cut cut
    memset(counts, 0, sizeof(counts))
    while start < end:
        count = min(<int64_t>rows.capacity, end - start)
        memset(region, 0, count * sizeof(int))
        if job.regions.count > 1:
            batch = rows.fetch(thread, start, NULL, count)
        for c in range(job.regions.count - 1):
            cut = job.regions.cuts[c]
            for i in range(count):
                value = value_in(batch, i, cut.column) * (batch.unit[i] if batch.unit != NULL else 1)
                region[i] += (c + 1 - cut.parent) * ((region[i] == cut.parent) & ((value > cut.value) == cut.above))
        if rows.has_zero_rows:
            for i in range(count):
                region[i] = lists - 1 if rows.unit[start + i] == 0 else region[i]
        for i in range(count):
            out[start + i] = region[i]
        for c in range(lists):
            found = 0
            for i in range(count):
                found += region[i] == c
            counts[c] += found
        start += count
    memcpy(job.places + task * lists, counts, lists * sizeof(int64_t))


cdef inline double value_in(const km_batch* batch, int row, int64_t column) noexcept nogil:
    cdef int64_t e
    if batch.stored == NULL:
        return value_at(batch.row[row], batch.wide, column)
    for e in range(batch.stored[row].count - 1, -1, -1):
        if batch.stored[row].column[e] == column:
            return value_at(batch.row[row], batch.wide, e)
    return 0


cdef void list_task(void* context, int64_t task, int thread) noexcept nogil:
    """One region at a time, without a branch on the data."""
    cdef Sorting job = (<Sorting*>context)[0]
    cdef int64_t start = task * ROWS_PER_TASK, lists = job.regions.count + 1
    cdef int count = min((<Rows>job.rows).n - start, <int64_t>ROWS_PER_TASK), left = count, region = 0, found, i
    cdef int listed[ROWS_PER_TASK + 1]
    cdef int64_t* order
    while left:
        found, order = 0, job.order + job.places[task * lists + region]
        for i in range(count):
            listed[found] = i
            found += job.region[start + i] == region
        for i in range(found):
            order[i] = start + listed[i]
        left, region = left - found, region + 1
