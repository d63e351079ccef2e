"""The centers as the group screen reads them: quantised, laid out group by group, and with their recent past."""

cimport cython
from libc.math cimport INFINITY, ldexp, sqrt
from libc.stdint cimport int8_t
from libc.string cimport memset

from .arena cimport Memory, if_room, memory_of, take, zeros
from .centers cimport center_at
from .frame cimport packed_above
from .grouping cimport group_centers, order_by_length
from .kernels cimport KM_GROUP, KM_PAD, batch_of, ceil_div, km_batch, km_layer, km_points, round_up
from .run cimport Run
from .tuning cimport FAR_CENTER, SORTING_ROWS_PER_CENTER, TRAIL_BYTES, TRAIL_ROWS_PER_CENTER


@cython.final
@cython.no_gc
cdef class Panels:
    cdef int allocate(self, const Frame* frame, int most_groups, bint repeated) except -1 nogil:
        cdef Memory* memory = memory_of(&self.centers.rows.run.arena, <void*>self, sizeof(Panels))
        self.frame = frame
        self.size = round_up(ceil_div(self.centers.k, most_groups), KM_GROUP)
        self.count = ceil_div(self.centers.k, self.size)
        self.octets = ceil_div(self.centers.rows.d, 8)
        return lay_out(self, self.centers.rows.run, repeated, memory)

    cdef int regroup(self, bint nearby) except -1 nogil:
        """Groups nearby centers, which pays only if bounds are kept. Sorting them by length is far cheaper."""
        cdef int slot
        for slot in range(self.centers.k):
            self.order[slot] = slot
        if nearby:
            group_centers(self.centers, self.size, self.order)
        elif self.centers.rows.n >= SORTING_ROWS_PER_CENTER * <int64_t>self.centers.k:
            order_by_length(self.centers, self.frame.packing.origin, self.order)
        for slot in range(self.centers.k):
            self.group_of[self.order[slot]] = slot // self.size
        self.sweeps = 0
        return 0

    cdef int refresh(self, bint new_sweep) except -1 nogil:
        """Quantises the centers that have moved. The first refresh of a sweep also begins a new stamp."""
        self.following = new_sweep
        self.centers.rows.run.spread(refresh_task, <void*>self, self.count,
                                     self.centers.k * (99.0 + 2 * self.centers.rows.d))
        self.sweeps += new_sweep
        replace_far_centers(self)
        return 0


cdef void replace_far_centers(Panels panels) noexcept nogil:
    """Gives each group its error, which is the largest of its centers'. A center's error grows with its length, so one on
    an outlier would spoil its group for every row. Such a center c gets a stand-in that has no error.

    The stand-in has no products and the norm 0.2 |c|^2, so its estimate is |x|^2 + 0.2 |c|^2. For a row with
    |x| <= 0.4 |c| that is at most |x|^2 + |c|^2 - 2 |x| |c|, which is at most the true squared distance. It is not an
    upper bound: group_screen.pyx hands on the rows that are longer, or whose upper bound may come from a stand-in.
    """
    cdef float limit = INFINITY
    cdef int place, g
    for place in range(panels.centers.k):
        limit = min(limit, panels.slots[place].length)
    limit = FAR_CENTER * max(limit, packed_above(panels.frame, panels.frame.bulk))
    panels.far = INFINITY
    for g in range(panels.count):
        panels.far = min(panels.far, replace_in_group(&panels.groups[g], panels.slots + g * panels.size,
                                                      min(panels.size, panels.centers.k - g * panels.size), limit))


cdef inline float replace_in_group(km_group* group, const Slot* slots, int used, float limit) noexcept nogil:
    """Returns the least length above the limit."""
    cdef float far = INFINITY, coarse_error = 0, fine_error = 0
    cdef const Slot* slot
    cdef int i
    for i in range(used):
        slot = &slots[i]
        if slot.length > limit:
            far = min(far, slot.length)
            group.coarse.scale[i] = group.fine.scale[i] = group.fine.norm[i] = 0
            group.coarse.norm[i] = stand_in_length(slot.length) * stand_in_length(slot.length)
        else:
            group.coarse.scale[i], group.fine.scale[i] = slot.scales[0], slot.scales[1]
            group.coarse.norm[i], group.fine.norm[i] = slot.norms[0], slot.norms[1]
            coarse_error, fine_error = max(coarse_error, slot.errors[0]), max(fine_error, slot.errors[1])
    group.coarse.error, group.fine.error = coarse_error, fine_error
    return far


cdef int lay_out(Panels panels, Run run, bint repeated, Memory* memory) except -1 nogil:
    cdef int64_t k = panels.centers.k, d = panels.centers.rows.d, slots = <int64_t>panels.count * panels.size
    cdef int64_t slot_bytes = 8 * (panels.octets + 1), first, g
    cdef int8_t* codes = <int8_t*>take(memory, 2 * slots, slot_bytes)
    cdef float* floats = <float*>take(memory, 4 * slots + k, sizeof(float))
    cdef km_group* group
    cdef int thread
    panels.center_drift = floats + 4 * slots
    panels.slots = <Slot*>take(memory, slots, sizeof(Slot))
    panels.order = <int32_t*>zeros(memory, slots + k, sizeof(int32_t))
    panels.group_of = panels.order + slots
    panels.groups = <km_group*>zeros(memory, panels.count, sizeof(km_group))
    for g in range(panels.count):
        group, first = &panels.groups[g], g * panels.size
        group.coarse = km_layer(codes + first * slot_bytes, floats + first, floats + slots + first, 0)
        group.fine = km_layer(group.coarse.codes + slots * slot_bytes, group.coarse.scale + 2 * slots,
                              group.coarse.norm + 2 * slots, 0)
        group.center = panels.order + first
        group.panels = ceil_div(min(<int64_t>panels.size, k - first), run.kernels.lanes)
    if repeated and 4.0 * KM_STAMPS * k * d <= TRAIL_BYTES and panels.centers.rows.n >= TRAIL_ROWS_PER_CENTER * k:
        panels.trail = <float*>if_room(memory, KM_STAMPS * k * d, sizeof(float))
    panels.scratch = <float**>take(memory, run.threads, sizeof(float*))
    for thread in range(run.threads):
        panels.scratch[thread] = <float*>take(memory, 4 * round_up(d, KM_PAD), sizeof(float))
    return 0


cdef void refresh_task(void* panels, int64_t g, int thread) noexcept nogil:
    refresh_group(<Panels>panels, g, (<Panels>panels).scratch[thread])


cdef void refresh_group(Panels panels, int64_t g, float* scratch) noexcept nogil:
    cdef km_group* group = &panels.groups[g]
    cdef int used = min(<int64_t>panels.size, panels.centers.k - g * panels.size), i
    cdef size_t code_bytes = <size_t>panels.size * (panels.octets + 1) * 8
    cdef double drift
    if panels.sweeps == 0 and used < panels.size:
        memset(group.coarse.codes, 0, code_bytes)
        memset(group.fine.codes, 0, code_bytes)
        for i in range(used, panels.size):
            group.coarse.scale[i], group.coarse.norm[i], group.fine.scale[i], group.fine.norm[i] = 0, INFINITY, 0, 0
    if panels.following:
        group.stamp = panels.sweeps % KM_STAMPS
        memset(group.decay, 0, sizeof(group.decay))
    for i in range(used):
        drift = panels.centers.drift[group.center[i]]
        if panels.sweeps == 0 or drift >= 0 or panels.frame_changes:
            quantize_center(panels, group, i, &panels.slots[g * panels.size + i], scratch)
        if panels.following:
            panels.center_drift[group.center[i]] = packed_above(panels.frame, drift) if drift >= 0 else 0
            follow_center(panels, group, g * panels.size + i)


cdef void quantize_center(Panels panels, km_group* group, int i, Slot* slot, float* scratch) noexcept nogil:
    panels.centers.rows.run.kernels.interleave(center_at(panels.centers, group.center[i]), panels.centers.rows.d,
                                               &panels.frame.packing, scratch, group, i, slot.errors)
    slot.scales[0], slot.scales[1] = group.coarse.scale[i], group.fine.scale[i]
    slot.norms[0], slot.norms[1] = group.coarse.norm[i], group.fine.norm[i]
    if slot.errors[0] < INFINITY:
        slot.length = max(sqrt(slot.norms[0]) * (1 - panels.frame.packing.relative_error) - slot.errors[0], 0)
    else:  # its codes would be 2^40 long or more, and rounding at most doubles a length
        slot.length = ldexp(1, 38)


cdef void follow_center(Panels panels, km_group* group, int64_t place) noexcept nogil:
    """Brings a center's ways up to date, and its group's decay with them. Then this sweep's stamp starts from here."""
    cdef Slot* slot = &panels.slots[place]
    cdef int64_t d = panels.centers.rows.d, j
    cdef int stamps = min(panels.sweeps, <int64_t>KM_STAMPS), s
    cdef float drift = panels.center_drift[panels.order[place]]
    cdef km_points center = panels.centers.rows.points(center_at(panels.centers, panels.order[place]))
    cdef const char* past[KM_STAMPS]
    cdef km_batch batch = batch_of(&past[0], stamps, d)
    cdef double raw[KM_STAMPS]
    batch.wide = False
    for s in range(KM_STAMPS if panels.trail != NULL else 0):
        past[s] = <const char*>(panels.trail + (place * KM_STAMPS + s) * d)
    if drift > 0 and panels.trail != NULL:
        panels.centers.rows.run.kernels.measure(&batch, &center, NULL, NULL, stamps, raw)
    for s in range(stamps):
        if drift > 0:
            slot.way[s] = min((slot.way[s] + drift) * 1.000001, 1e36)
            if panels.trail != NULL:
                slot.way[s] = min(slot.way[s], packed_above(panels.frame, sqrt(raw[s])) + slot.slip[s])
        group.decay[s] = max(group.decay[s], slot.way[s])

    slot.way[group.stamp] = 0
    if panels.trail != NULL:
        for j in range(d):
            (<float*>past[group.stamp])[j] = <float>center.values[j]
        batch.row = &past[group.stamp]
        panels.centers.rows.run.kernels.measure(&batch, &center, NULL, NULL, 1, raw)
        slot.slip[group.stamp] = packed_above(panels.frame, sqrt(raw[0]))
