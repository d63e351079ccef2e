"""The centers as the group screen reads them: quantised, and laid out group by group."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

from .centers cimport center_at
from .frame cimport packed_above
from .grouping cimport group_centers
from .kernels cimport KM_GROUP, KM_PAD, ceil_div, round_up


@cython.final
@cython.no_gc
cdef class Panels:
    cdef int allocate(self, const Frame* frame, int most_groups) except -1 nogil:
        cdef int64_t k = self.centers.k, d = self.centers.rows.d, slots, first
        cdef int lanes = self.centers.rows.run.kernels.lanes, g, thread
        self.frame = frame
        self.size = round_up(ceil_div(k, most_groups), KM_GROUP)
        self.count = ceil_div(k, self.size)
        self.octets = ceil_div(d, 8)
        slots = <int64_t>self.count * self.size
        cdef int8_t* codes = <int8_t*>self.centers.rows.run.take(slots * (self.octets + 1), 8)
        cdef float* floats = <float*>self.centers.rows.run.take(3 * slots + self.count + k, sizeof(float))
        self.error, self.drift = floats + 2 * slots, floats + 3 * slots
        self.center_drift = self.drift + self.count
        self.order = <int32_t*>self.centers.rows.run.zeros(slots + k, sizeof(int32_t))
        self.group_of = self.order + slots
        self.groups = <km_group*>self.centers.rows.run.take(self.count, sizeof(km_group))
        for g in range(self.count):
            first = <int64_t>g * self.size
            self.groups[g] = km_group(codes + first * (self.octets + 1) * 8, floats + first, floats + slots + first,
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
        memset(group.codes, 0, <size_t>panels.size * (panels.octets + 1) * 8)
        for slot in range(used, group.panels * lanes):
            group.scale[slot], group.norm[slot] = 0, INFINITY
    group.error = 0
    for slot in range(used):
        drift = panels.centers.drift[group.center[slot]]
        panels.center_drift[group.center[slot]] = packed_above(panels.frame, drift) if drift >= 0 else 0
        most = max(most, panels.center_drift[group.center[slot]])
        if panels.regrouped or drift >= 0:
            error[slot] = panels.centers.rows.run.kernels.interleave(
                center_at(panels.centers, group.center[slot]), panels.centers.rows.d, &panels.frame.packing, scratch, group, slot)
        group.error = max(group.error, error[slot])
    panels.drift[g] = most
