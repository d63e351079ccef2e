"""Each row's few nearest centers, nearest first, with their distances."""

from libc.stdint cimport int64_t

from ..assign.float32_screen cimport tile_rows
from ..assign.screen_choice cimport allocate_for_ranking, screens_ranking
from ..data.centers cimport Centers
from ..data.metric cimport ZERO_ROW_RAW, is_zero_row
from ..data.reader cimport fetch
from ..data.rows cimport Rows
from ..runtime.arena cimport Scope, alloc_each, close_scope, open_scope
from ..runtime.arithmetic cimport clamp
from ..runtime.kernels cimport KM_TILE, km_batch
from ..runtime.tuning cimport CYCLES_PER_TASK
from .distances cimport write_distances

cdef enum:
    MAX_TILES_PER_TASK = 64
    TASK_SHRINKAGE = 8  # tasks are this many times shorter than usual, so that a query of a few hundred rows is shared too


cdef struct Ranking:
    void* screen
    int n
    bint screened
    double** scratch
    int32_t* labels
    Output* out


cdef int fill_nearest(Context context, Float32Screen screen, int n, int32_t* labels, Output* out) except -1 nogil:
    """Takes the rows and the centers from `screen`. The screen is allocated here, and only if it is used."""
    cdef const Rows* rows = screen.rows
    cdef double cycles = 0
    cdef bint screened = screens_ranking(context, rows, screen.centers.k, n, &cycles)
    cdef Ranking job = Ranking(<void*>screen, n, screened, NULL, labels, out)
    cdef Scope scope = open_scope(&context.arena)
    if screened:
        allocate_for_ranking(screen, rows.n, n, scope.memory)
        screen.prepare(screen.centering, True)
    # Each thread has a tile's results. Without a screen it also has the transposed rows, and their table of distances.
    job.scratch = <double**>alloc_each(scope.memory, context.threads,
                                       KM_TILE * (n if screened else 2 * n + rows.d + screen.centers.k), sizeof(double))
    cdef int64_t tiles = clamp(<int64_t>(CYCLES_PER_TASK / TASK_SHRINKAGE / cycles / KM_TILE), 1, MAX_TILES_PER_TASK)
    context.parallel_for(nearest_task, &job, rows.n, KM_TILE * tiles, rows.n * cycles)
    close_scope(&scope)
    return 0


cdef void nearest_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Ranking* job = <Ranking*>data
    cdef const Rows* rows = (<Float32Screen>job.screen).rows
    cdef int64_t size = tile_rows(context, rows) if job.screened else <int>KM_TILE, n = job.n
    cdef double* raw = job.scratch[thread]
    cdef km_batch* batch
    while start < end:
        batch = fetch(context, rows, thread, start, NULL, min(size, end - start))
        if job.screened:
            (<Float32Screen>job.screen).nearest(thread, batch, n, job.labels + start * n, raw)
        else:
            rank_in_lanes(context, (<Float32Screen>job.screen).centers, batch, n, job.labels + start * n, raw)
        write_distances(rows.metric, raw, batch.count * n, job.out, start * n)
        start += batch.count


cdef void rank_in_lanes(Context context, Centers centers, const km_batch* batch, int n, int32_t* labels,
                        double* raw) noexcept nogil:
    """Measures every center against a tile of rows, with one row in each lane."""
    cdef double* columns = raw + KM_TILE * n
    cdef double* table = columns + KM_TILE * batch.d
    cdef int i, position
    context.kernels.transpose(batch, columns)
    context.kernels.tabulate(columns, batch.count, batch.d, &centers.points, centers.k, table, KM_TILE)
    context.kernels.select_nearest(table, batch.count, centers.k, n, labels, raw)
    for i in range(batch.count):
        if is_zero_row(batch, i):
            for position in range(n):
                labels[i * n + position], raw[i * n + position] = position, ZERO_ROW_RAW
