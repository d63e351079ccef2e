"""Checking the short lists, by comparing a few rows with all centers.

Lists work because a row's next center lies near its last one. That fails for many small groups in many columns, where all
centers are about equally far from one another.
"""

from libc.stdint cimport int32_t, int64_t

from ..runtime.arena cimport Scope, alloc, close_scope, open_scope
from ..runtime.arithmetic cimport round_up
from ..runtime.kernels cimport KM_PAD
from .coded_rows cimport pair_cycles
from .minibatch_tuning cimport AUDITED_ROWS
from .short_lists cimport FULL_ROWS, ShortLists, list_of


cdef struct Audit:
    Batches* batches
    int first  # the row
    float* costs  # for each row: at its best listed center, and then at the best of all


cdef double missed_share(Context context, Batches* batches) except -1 nogil:
    """The share of their cost that the next rows would save by centers that are not in their lists, as a mean over rows."""
    cdef Scope scope = open_scope(&context.arena)
    cdef Audit job = Audit(batches, (batches.first + batches.count) % (batches.seen - AUDITED_ROWS),
                           <float*>alloc(scope.memory, 2 * AUDITED_ROWS, sizeof(float)))
    cdef double total = 0
    cdef int i
    context.parallel_for(audit_task, &job, AUDITED_ROWS, FULL_ROWS,
                         AUDITED_ROWS * batches.clusters.k * pair_cycles(&batches.rows.codes))
    for i in range(AUDITED_ROWS):
        if job.costs[2 * i + 1] < job.costs[2 * i]:
            total += 1 - job.costs[2 * i + 1] / job.costs[2 * i]
    close_scope(&scope)
    return total / AUDITED_ROWS


cdef void audit_task(Context context, void* data, int64_t start, int64_t end, int thread) noexcept nogil:
    cdef Audit* job = <Audit*>data
    cdef const ShortLists* lists = job.batches.lists
    cdef int k = lists.clusters.k, i, j
    cdef float* scores = lists.scores[thread]
    cdef const int32_t* listed
    cdef int32_t rows[FULL_ROWS]
    cdef float best
    for i in range(FULL_ROWS):
        rows[i] = job.first + start + i
    context.kernels.score_list(&job.batches.rows.codes, rows, end - start, &lists.clusters.codes, lists.numbers, k, scores)
    for i in range(end - start):
        listed = list_of(lists, job.batches.labels[rows[i]])
        best = scores[listed[0]]
        for j in range(lists.length):
            best = min(best, scores[listed[j]])
        job.costs[2 * (start + i)] = best
        job.costs[2 * (start + i) + 1] = context.kernels.choose_best(scores, lists.numbers, k).cost
        scores += round_up(k, KM_PAD)
