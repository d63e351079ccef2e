"""Each row's few nearest centers, nearest first, with their distances."""

from libc.stdint cimport int64_t

from .arena cimport Scope, close_scope, open_scope, take
from .centers cimport Centers
from .distance cimport write_distances
from .faults cimport complain
from .kernels cimport KM_TILE, ceil_div, clamp, km_batch
from .metric cimport AT_RIGHT_ANGLES
from .rows cimport Rows
from .run cimport raise_flag
from .tile_screen cimport tile_cycles, tile_rows
from .tuning cimport CYCLES_PER_TASK, FEW_ROWS


cdef struct Job:
    void* assigner
    int n
    bint screened
    int64_t per_task
    double* scratch  # for each thread
    int64_t scratch_size
    int32_t* labels
    void* distances
    bint float32
    bint unmeasurable


cdef int fill_nearest(Assigner assigner, int n, int32_t* labels, void* distances, bint float32) except -1 nogil:
    """`assigner` is for RANKING, and not yet allocated."""
    cdef int64_t rows = assigner.rows.n, d = assigner.rows.d, k = assigner.centers.k
    # The referee can take rows in lanes, or after a screen one at a time, which has a high cost of entry.
    cdef double in_lanes = k * (d + 6 + 2.0 * n) / assigner.rows.run.kernels.lanes * 2
    cdef double after_screen = tile_cycles(d, k) + 100 + n * (40 + d / 2.0)
    cdef Job job = Job(<void*>assigner, n, True, 0, NULL, KM_TILE * n, labels, distances, float32, False)
    job.screened = after_screen < in_lanes or rows <= FEW_ROWS or assigner.rows.sparse or assigner.rows.capacity == 1
    cdef double cycles = after_screen if job.screened else in_lanes
    if job.screened:
        assigner.allocate(n)
        assigner.tiles.refresh()
    else:
        job.scratch_size += KM_TILE * (d + k + n)
    cdef Scope scope = open_scope(&assigner.rows.run.arena)
    job.scratch = <double*>take(scope.memory, assigner.rows.run.threads * job.scratch_size, sizeof(double))
    job.per_task = KM_TILE * clamp(<int64_t>(CYCLES_PER_TASK / 8 / cycles / KM_TILE), 1, 64)
    assigner.rows.run.spread(nearest_task, &job, ceil_div(rows, job.per_task), rows * cycles)
    close_scope(&scope)
    return complain(assigner.rows) if job.unmeasurable else 0


cdef void nearest_task(void* job, int64_t index, int thread) noexcept nogil:
    rank_rows(<Assigner>(<Job*>job).assigner, <Job*>job, index * (<Job*>job).per_task, thread)


cdef void rank_rows(Assigner assigner, Job* job, int64_t start, int thread) noexcept nogil:
    cdef int64_t end = min(assigner.rows.n, start + job.per_task), n = job.n
    cdef int64_t size = tile_rows(assigner.rows) if job.screened else min(<int>KM_TILE, assigner.rows.capacity)
    cdef double* raw = job.scratch + thread * job.scratch_size
    cdef km_batch* batch
    while start < end:
        batch = assigner.rows.fetch(thread, start, NULL, min(size, end - start))
        if job.screened:
            assigner.tiles.nearest(thread, batch, n, job.labels + start * n, raw)
        else:
            rank_in_lanes(assigner.rows, assigner.centers, batch, n, job.labels + start * n, raw)
        if not write_distances(assigner.rows.metric, raw, batch.count * n, job.distances, start * n, job.float32):
            raise_flag(&job.unmeasurable)
        start += batch.count


cdef void rank_in_lanes(Rows rows, Centers centers, const km_batch* batch, int n, int32_t* labels,
                        double* raw) noexcept nogil:
    cdef double* columns = raw + KM_TILE * n
    cdef double* table = columns + KM_TILE * rows.d
    cdef int i, place
    rows.run.kernels.transpose(batch, columns)
    rows.run.kernels.tabulate(columns, batch.count, rows.d, &centers.points, centers.k, table, KM_TILE)
    rows.run.kernels.select(table, batch.count, centers.k, n, labels, raw)
    for i in range(batch.count if batch.unit != NULL else 0):
        for place in range(n if batch.unit[i] == 0 else 0):
            labels[i * n + place], raw[i * n + place] = place, AT_RIGHT_ANGLES
