"""Watching a stream row by row: sampling rows for its summary, and noticing when its centers should be reviewed.

A row's chance to be sampled is in proportion to its share of its cluster's weight, plus k times its share of the inertia. So
new groups and far rows are always sampled, and the sample grows only with the logarithm of the stream's length. The draw
depends on the row's place in the stream alone, and not on how the stream is cut into calls.
"""

from libc.string cimport memcpy

from ..runtime.arena cimport alloc
from ..runtime.arrays cimport FLOAT64, INT64, new_matrix, new_vector


cdef int make_room(Watch* watch) except -1 nogil:
    watch.capacity = 4 * watch.capacity + 16
    cdef Pick* larger = <Pick*>alloc(&watch.memory, watch.capacity, sizeof(Pick))
    watch.picks = <Pick*>memcpy(larger, watch.picks, watch.n_picks * sizeof(Pick)) if watch.n_picks else larger
    return 0


cdef tuple export_picks(const Watch* watch):
    """Returns the sampled rows' indices, and an array with the weight, chance, stamp and owner of each."""
    cdef int64_t* rows = NULL
    cdef double* notes = NULL
    cdef int64_t i
    arrays = new_vector(watch.n_picks, INT64, &rows), new_matrix(watch.n_picks, 4, FLOAT64, &notes)
    for i in range(watch.n_picks):
        rows[i] = watch.picks[i].row
        memcpy(notes + 4 * i, &watch.picks[i].weight, 4 * sizeof(double))
    return arrays
