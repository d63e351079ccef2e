# Every tuning constant, with the reason for its value.


cdef extern from *:
    # Time only: these never change a result.

    # Handing work to another thread costs about 2 us if it is awake, so it must get at least 15 us of it.
    const double CYCLES_PER_THREAD "5e4"
    # A task is long enough to hide its start and short enough to balance the threads and to let Ctrl-C through.
    const double CYCLES_PER_TASK "3e5"
    # Retaking the GIL from a busy thread costs 5 ms; every 100 ms that is bearable, and Ctrl-C still feels prompt.
    const double SIGNAL_SECONDS "0.1"
    # Below this much work (30 us), releasing the GIL would cost the caller more than it gives other threads.
    const double CYCLES_WITH_GIL "1e5"
    # Packing the centers costs as much as refereeing about this many rows against all of them.
    const int FEW_ROWS "6"
    # Rows that the sequential update labels ahead: enough to pay for packing the centers, few enough for little drift.
    const int SHORTEST_STRETCH "64"
    const int LONGEST_STRETCH "1024"
    # Beyond this many columns a tile is larger than any cache and the int8 dot product could overflow.
    const int MOST_SCREENED_COLUMNS "65536"
    # The group screen's work on a center's bound costs as much as 16 columns. What it saves on the rest, k times that many
    # products, must pay for about 100 cycles a row of bookkeeping; in a fit the rival is int16, which is twice as fast.
    const int INT8_COLUMNS_LOST "16"
    const int INT8_LEAST_PRODUCTS "3000"
    const int INT8_LEAST_ROWS "64"
    # An int16 copy halves the products, but with few columns those are not the cost, and it costs a pass to make.
    const int INT16_LEAST_COLUMNS "5"
    const int INT16_LEAST_VALUES "10000"
    # With shorter rows than this, k-means++ and `transform` are as fast by the referee alone.
    const int SEEDING_SCREEN_COLUMNS "12"
    const int EXPANDED_COLUMNS "24"
    const int EXPANDED_ROWS "32"  # at least a whole batch of `transform`
    # Group bounds get what promise of 2 bytes a value leaves after the int8 codes, and this much of the fixed 64 MB.
    const double SPARE_BOUND_BYTES "27e6"
    # The centers' last eight places get up to this much of it, where there are enough rows to repay measuring from them.
    const double TRAIL_BYTES "14e6"
    const int TRAIL_ROWS_PER_CENTER "16"
    # Up to this size each thread has sums of its own, in its cache. Larger ones are shared, under a lock a cluster.
    const double PRIVATE_SUM_BYTES "1.2e6"

    # Results: these are part of what a seed gives.

    # Under tol="auto", inputs up to this many rows run until no label changes; their late iterations are cheap.
    const int SMALL_INPUT_ROWS "20000"
