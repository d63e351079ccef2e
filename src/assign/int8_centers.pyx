"""The centers as the int8 screen reads them: quantized, laid out group by group, and with their recent movement.

kernels/kernels.h explains a group's slots and its two layers, and kernels/assign/lazy_bounds.h its stamps and decay.
"""

cimport cython
from libc.math cimport INFINITY, ldexp, sqrt
from libc.stdint cimport int8_t
from libc.string cimport memset

from ..data.centers cimport center_at
from ..data.referee cimport points_for, raw_between
from ..runtime.arena cimport (Memory, Scope, alloc, alloc_each, alloc_optional, alloc_zeroed, close_scope, memory_of,
                              open_scope)
from ..runtime.arithmetic cimport ceil_div, round_up
from ..runtime.heap cimport Entry, sort_entries
from ..runtime.kernels cimport (KM_GROUP, KM_OCTET, km_batch, km_int8_centers, km_int8_slot_bytes, km_points,
                                km_quantize_scratch_size)
from ..runtime.tuning cimport FAR_CENTER, HISTORY_BYTES, HISTORY_ROWS_PER_CENTER, SORTING_ROWS_PER_CENTER
from .center_groups cimport sort_by_proximity
from .centering cimport BOUND_SLACK, MAX_PACKED_LENGTH, packed_above
from .projection cimport allocate_projection, choose_axes, set_width, store_image
from .projection_choice cimport choose_width


@cython.no_gc
cdef class Int8Centers:
    cdef int allocate(self, int max_groups, bint keeps_bounds, bint may_project) except -1 nogil:
        cdef Memory* memory = memory_of(&self.context.arena, <void*>self, sizeof(Int8Centers))
        cdef int64_t k = self.centers.k, d = self.centers.rows.d, first, g
        self.group_size = round_up(ceil_div(k, max_groups), KM_GROUP)
        self.n_groups, self.octets = ceil_div(k, self.group_size), ceil_div(d, KM_OCTET)
        cdef int64_t slots = <int64_t>self.n_groups * self.group_size, slot_bytes = km_int8_slot_bytes(self.octets)
        cdef int8_t* codes = <int8_t*>alloc(memory, 2 * slots, slot_bytes)
        cdef float* floats = <float*>alloc(memory, 4 * slots + k, sizeof(float))  # two layers' scales and norms; the drifts
        cdef km_group* group
        self.drift = floats + 4 * slots
        self.slots = <Slot*>alloc(memory, slots, sizeof(Slot))
        self.order = <int32_t*>alloc_zeroed(memory, slots + k, sizeof(int32_t))
        self.group_of = self.order + slots
        self.groups = <km_group*>alloc_zeroed(memory, self.n_groups, sizeof(km_group))
        for g in range(self.n_groups):
            group, first = &self.groups[g], g * self.group_size
            group.coarse = km_int8_centers(codes + first * slot_bytes, floats + first, floats + slots + first, 0)
            group.fine = km_int8_centers(group.coarse.codes + slots * slot_bytes, group.coarse.scale + 2 * slots,
                                         group.coarse.norm + 2 * slots, 0)
            group.center, group.panels = self.order + first, ceil_div(used_slots(self, g), self.context.kernels.lanes)
        if (keeps_bounds and <double>sizeof(float) * KM_STAMPS * k * d <= HISTORY_BYTES
                and self.centers.rows.n >= HISTORY_ROWS_PER_CENTER * k):
            self.history = <float*>alloc_optional(memory, KM_STAMPS * k * d, sizeof(float))
        self.may_project = may_project
        if may_project:
            allocate_projection(self.context, &self.projection, d, slots, memory)
        self.scratch = <float**>alloc_each(memory, self.context.threads, km_quantize_scratch_size(d), sizeof(float))
        return 0

    cdef int form_groups(self, bint keeps_bounds, const Centering* centering) except -1 nogil:
        """Gives each center a slot, and decides on images. Grouping nearby centers pays only with those or kept bounds.

        Sorting them by length is far cheaper. It helps because a center's error grows with its length, and a group has the
        largest error of its centers.
        """
        cdef Scope scope = open_scope(&self.context.arena)
        cdef int k = self.centers.k, i
        cdef Entry* entries = <Entry*>alloc(scope.memory, k, sizeof(Entry))
        for i in range(k):
            entries[i] = Entry(0, i)
        cdef bint has_axes = self.may_project and choose_axes(self.centers, centering, &self.projection)
        if keeps_bounds or has_axes:
            sort_by_proximity(self.context, self.centers, self.group_size, entries, scope.memory)
        elif self.centers.rows.n >= SORTING_ROWS_PER_CENTER * <int64_t>k:
            for i in range(k):
                entries[i].key = raw_between(self.context, self.centers.rows, center_at(self.centers, i),
                                             centering.packing.origin)
            sort_entries(entries, k)
        for i in range(k):
            self.order[i], self.group_of[entries[i].index] = entries[i].index, i // self.group_size
        close_scope(&scope)
        self.sweeps = 0
        set_width(&self.projection,
                  choose_width(self.centers, centering, &self.projection, self.order, self.group_size) if has_axes else 0)
        return 0

    cdef int refresh(self, const Centering* centering, bint new_sweep) except -1 nogil:
        """Quantizes the centers that have moved, or all of them if the centering is new. A new sweep begins a new stamp."""
        self.new_sweep, self.new_centering, self.centering = new_sweep, centering != self.centering, centering
        self.context.parallel_for(refresh_task, <void*>self, self.n_groups, 1,
                                  self.centers.k * (99.0 + 2 * self.centers.rows.d))
        self.sweeps += new_sweep
        replace_far_centers(self)
        return 0


cdef inline int used_slots(Int8Centers packed, int64_t group) noexcept nogil:
    return min(<int64_t>packed.group_size, packed.centers.k - group * packed.group_size)


cdef void replace_far_centers(Int8Centers packed) noexcept nogil:
    """Gives each group its error, which is the largest of its centers'. A center's error grows with its length, so one on
    an outlier would spoil its group for every row. Such a center c gets a stand-in that has no error.

    The stand-in has no products and the norm 0.2 |c|^2, so its estimate is |x|^2 + 0.2 |c|^2. For a row with
    |x| <= 0.4 |c| that is at most |x|^2 + |c|^2 - 2 |x| |c|, which is at most the true squared distance. It is not an
    upper bound: the float32 screen takes the rows that are longer, or whose upper bound may come from a stand-in.
    """
    cdef float limit = INFINITY, coarse_error, fine_error
    cdef km_group* group
    cdef const Slot* slot
    cdef int g, i
    for i in range(packed.centers.k):
        limit = min(limit, packed.slots[i].length)
    # A far center is well beyond both the shortest center and the bulk of the rows.
    limit = FAR_CENTER * max(limit, packed_above(packed.centering, packed.centering.bulk))
    packed.min_far_length = INFINITY
    for g in range(packed.n_groups):
        group = &packed.groups[g]
        coarse_error = fine_error = 0
        for i in range(used_slots(packed, g)):
            slot = &packed.slots[g * packed.group_size + i]
            if slot.length > limit:
                packed.min_far_length = min(packed.min_far_length, slot.length)
                group.coarse.scale[i] = group.fine.scale[i] = group.fine.norm[i] = 0
                group.coarse.norm[i] = (STAND_IN_LENGTH * slot.length) * (STAND_IN_LENGTH * slot.length)
            else:
                group.coarse.scale[i], group.fine.scale[i] = slot.scales[0], slot.scales[1]
                group.coarse.norm[i], group.fine.norm[i] = slot.norms[0], slot.norms[1]
                coarse_error, fine_error = max(coarse_error, slot.errors[0]), max(fine_error, slot.errors[1])
        group.coarse.error, group.fine.error = coarse_error, fine_error


cdef void refresh_task(Context context, void* packed, int64_t g, int64_t end, int thread) noexcept nogil:
    refresh_group(<Int8Centers>packed, g, thread)


cdef void refresh_group(Int8Centers packed, int64_t g, int thread) noexcept nogil:
    cdef km_group* group = &packed.groups[g]
    cdef int used = used_slots(packed, g), i
    cdef double drift
    if packed.sweeps == 0 and used < packed.group_size:  # the unused slots are put infinitely far away
        memset(group.coarse.codes, 0, packed.group_size * km_int8_slot_bytes(packed.octets))
        memset(group.fine.codes, 0, packed.group_size * km_int8_slot_bytes(packed.octets))
        for i in range(used, packed.group_size):
            group.coarse.scale[i], group.coarse.norm[i], group.fine.scale[i], group.fine.norm[i] = 0, INFINITY, 0, 0
            if packed.projection.packed.width:
                store_image(packed.context, &packed.projection, NULL, NULL, g * packed.group_size + i, thread)
    if packed.new_sweep:
        group.stamp = packed.sweeps % KM_STAMPS
        memset(group.decay, 0, sizeof(group.decay))
    for i in range(used):
        drift = packed.centers.drift[group.center[i]]
        if packed.sweeps == 0 or drift >= 0 or packed.new_centering:
            quantize_center(packed, group, i, &packed.slots[g * packed.group_size + i], packed.scratch[thread])
            if packed.projection.packed.width:
                store_image(packed.context, &packed.projection, packed.centering, center_at(packed.centers, group.center[i]),
                            g * packed.group_size + i, thread)
        if packed.new_sweep:
            packed.drift[group.center[i]] = packed_above(packed.centering, drift) if drift >= 0 else 0
            track_movement(packed, group, g * packed.group_size + i)


cdef void quantize_center(Int8Centers packed, km_group* group, int i, Slot* slot, float* scratch) noexcept nogil:
    """The slot keeps a copy of the scales and norms, because a stand-in may overwrite the group's for some sweeps."""
    packed.context.kernels.int8_quantize_center(center_at(packed.centers, group.center[i]), packed.centers.rows.d,
                                                &packed.centering.packing, scratch, group, i, slot.errors)
    slot.scales[0], slot.scales[1] = group.coarse.scale[i], group.fine.scale[i]
    slot.norms[0], slot.norms[1] = group.coarse.norm[i], group.fine.norm[i]
    if slot.errors[0] < INFINITY:
        slot.length = max(sqrt(slot.norms[0]) * (1 - packed.centering.packing.relative_error) - slot.errors[0], 0)
    else:  # the kernel gives up if the quantized center is 2^40 long or more, and rounding at most doubles a length
        slot.length = ldexp(1, 38)


cdef void track_movement(Int8Centers packed, km_group* group, int64_t at) noexcept nogil:
    """Updates how far a center has moved since each stamp, and its group's decay. This sweep's stamp then starts from here.

    Adding up the drifts gives one bound. The straight distance from the old position, if that is kept, gives a tighter one.
    """
    cdef Slot* slot = &packed.slots[at]
    cdef int64_t d = packed.centers.rows.d, j
    cdef int stamps = min(packed.sweeps, <int64_t>KM_STAMPS), s
    cdef float drift = packed.drift[packed.order[at]]
    cdef km_points center = points_for(packed.centers.rows, center_at(packed.centers, packed.order[at]), NULL)
    cdef const char* past[KM_STAMPS]
    cdef km_batch batch = km_batch(&past[0], NULL, stamps, False, d, False, NULL)
    cdef double raw[KM_STAMPS]
    if packed.history != NULL:
        for s in range(KM_STAMPS):
            past[s] = <const char*>(packed.history + (at * KM_STAMPS + s) * d)
        if drift > 0:
            packed.context.kernels.measure(&batch, &center, NULL, NULL, stamps, raw)
    for s in range(stamps):
        if drift > 0:
            slot.moved[s] = min((slot.moved[s] + drift) * (1 + BOUND_SLACK), MAX_PACKED_LENGTH)
            if packed.history != NULL:
                slot.moved[s] = min(slot.moved[s], packed_above(packed.centering, sqrt(raw[s])) + slot.history_error[s])
        group.decay[s] = max(group.decay[s], slot.moved[s])

    slot.moved[group.stamp] = 0
    if packed.history != NULL:
        for j in range(d):
            (<float*>past[group.stamp])[j] = <float>center.values[j]
        batch.row = &past[group.stamp]
        packed.context.kernels.measure(&batch, &center, NULL, NULL, 1, raw)
        slot.history_error[group.stamp] = packed_above(packed.centering, sqrt(raw[0]))
