"""The centers as the int8 screen reads them: quantised, and laid out group by group."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memset

from .centers cimport center_at
from .frame cimport packed_above
from .grouping cimport group_centers
from .kernels cimport KM_PAD, ceil_div, km_batch, km_quantum, round_up


@cython.final
@cython.no_gc
cdef class Panels:
    cdef int allocate(self, const Frame* frame, int most_groups) except -1 nogil:
        cdef int64_t k = self.centers.k, d = self.centers.rows.d, slots, first
        cdef int lanes = self.centers.rows.run.kernels.lanes, g, thread
        self.frame = frame
        self.size = round_up(ceil_div(k, most_groups), 16)
        self.count = ceil_div(k, self.size)
        self.quads = ceil_div(d, 4)
        slots = <int64_t>self.count * self.size
        cdef uint8_t* codes = <uint8_t*>self.centers.rows.run.take(slots * self.quads, 4)
        cdef float* floats = <float*>self.centers.rows.run.take(3 * slots + self.count + k, sizeof(float))
        self.error, self.drift = floats + 2 * slots, floats + 3 * slots
        self.center_drift = self.drift + self.count
        self.order = <int32_t*>self.centers.rows.run.zeros(slots + k, sizeof(int32_t))
        self.group_of = self.order + slots
        self.groups = <km_group*>self.centers.rows.run.take(self.count, sizeof(km_group))
        for g in range(self.count):
            first = <int64_t>g * self.size
            self.groups[g] = km_group(codes + first * self.quads * 4, floats + first, floats + slots + first,
                                      self.order + first, 0, ceil_div(min(<int64_t>self.size, k - first), lanes))
        self.scratch = <float**>self.centers.rows.run.take(self.centers.rows.run.threads, sizeof(float*))
        for thread in range(self.centers.rows.run.threads):
            self.scratch[thread] = <float*>self.centers.rows.run.take(4 * round_up(d, KM_PAD), sizeof(float))
        return 0

    cdef int regroup(self, bint nearby) except -1 nogil:
        """Groups nearby centers, which pays only if bounds are kept, or else takes them as they come."""
        cdef int slot
        for slot in range(self.centers.k):
            self.order[slot] = slot
        if nearby:
            group_centers(self.centers, self.size, self.order)
        for slot in range(self.centers.k):
            self.group_of[self.order[slot]] = slot // self.size
        self.regrouped = True
        return 0

    cdef int refresh(self) except -1 nogil:
        """Quantises the centers that have moved."""
        self.centers.rows.run.spread(refresh_task, <void*>self, self.count, self.centers.k * (50.0 + self.centers.rows.d))
        self.regrouped = False
        return 0


cdef void refresh_task(void* panels, int64_t g, int thread) noexcept nogil:
    refresh_group(<Panels>panels, g, (<Panels>panels).scratch[thread])


cdef void refresh_group(Panels panels, int64_t g, float* scratch) noexcept nogil:
    cdef km_group* group = &panels.groups[g]
    cdef int lanes = panels.centers.rows.run.kernels.lanes, slot
    cdef int used = min(<int64_t>panels.size, panels.centers.k - g * panels.size)
    cdef float* error = panels.error + g * panels.size
    cdef double drift
    cdef float most = 0
    if panels.regrouped:
        memset(group.codes, 0, <size_t>panels.size * panels.quads * 4)
        for slot in range(used, group.panels * lanes):
            group.scale[slot], group.norm[slot] = 0, INFINITY
    group.error = 0
    for slot in range(used):
        drift = panels.centers.drift[group.center[slot]]
        panels.center_drift[group.center[slot]] = packed_above(panels.frame, drift) if drift >= 0 else 0
        most = max(most, panels.center_drift[group.center[slot]])
        if panels.regrouped or drift >= 0:
            error[slot] = quantize_center(panels, group, slot, scratch)
        group.error = max(group.error, error[slot])
    panels.drift[g] = most


cdef float quantize_center(Panels panels, km_group* group, int slot, float* scratch) noexcept nogil:
    """Returns the error."""
    cdef const char* row = <const char*>center_at(panels.centers, group.center[slot])
    cdef km_batch batch = km_batch(row=&row, unit=NULL, count=1, wide=True, d=panels.centers.rows.d)
    cdef int64_t lanes = panels.centers.rows.run.kernels.lanes, quads = panels.quads, q
    cdef uint8_t* codes = <uint8_t*>(scratch + round_up(batch.d, KM_PAD))
    cdef uint32_t* out = <uint32_t*>group.codes + slot // lanes * quads * lanes + slot % lanes
    cdef uint8_t bias = panels.centers.rows.run.kernels.center_bias
    cdef km_quantum quantum
    panels.centers.rows.run.kernels.quantize(&batch, &panels.frame.packing, panels.centers.rows.run.kernels.center_limit,
                                             scratch, <int8_t*>codes, 0, &quantum)
    for q in range(4 * quads):
        codes[q] += bias
    for q in range(quads):
        memcpy(out + q * lanes, codes + 4 * q, 4)
    group.scale[slot], group.norm[slot] = -2 * quantum.scale, quantum.norm
    return quantum.error
