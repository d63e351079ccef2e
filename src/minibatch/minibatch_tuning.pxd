# The mini-batch search's constants, each with the reason for its value. They are part of the result that a seed gives.


cdef extern from *:
    # The search is used from this many columns, centers, and columns times centers on. Below that, exact sweeps cost so
    # little that the local search is as fast, and its many rounds end lower.
    const int BATCHES_MIN_COLUMNS "32"
    const int BATCHES_MIN_CENTERS "32"
    const int BATCHES_MIN_PRODUCTS "12000"
    # With more columns, the codes have too few steps; see kernels/minibatch/codes.h.
    const int BATCHES_MAX_COLUMNS "16384"
    # With fewer rows, or fewer for each center, single rows decide the result and averages over batches say little.
    const int BATCHES_MIN_ROWS "4000"
    const int BATCHES_MIN_ROWS_PER_CENTER "8"

    # A batch has this many rows for each center, unless that makes too few or too many batches. With fewer rows the lists
    # are read for nothing, and with more the centers move too seldom.
    const int BATCH_ROWS_PER_CENTER "10"
    const int MIN_BATCHES_PER_PASS "6"
    # The share that a batch gets in the running averages falls linearly between these. Smaller batches start lower.
    const double FIRST_STEP "0.65"
    const double LAST_STEP "0.08"
    # Centers are moved, and the lists renewed, after this many batches. By then a new cluster has found its long axis.
    const int BATCHES_PER_ROUND "5"
    # A center moves if its loss costs less than a factor times what a split gains. The factor falls between these two. It
    # is above 1 because the neighbors make up for part of the loss, and because a young axis is shorter than the true one.
    const double FIRST_MOVE_FACTOR "1.5"
    const double LAST_MOVE_FACTOR "1.1"
    # No center moves in this last part of the search, whose steps are too small to repair a poor move.
    const double SETTLING_SHARE "0.2"
    # At most one center in this many moves in a round, so that most of those that lose a neighbor stay.
    const int MOVING_CENTERS "10"
    # A round looks at this many stray rows at most, because each is compared with all centers.
    const int MAX_STRAYS "256"
    # A stray costs this many times what is usual. With half of that, too much of a heavy tail is left out of the means.
    const double STRAY_COST "8"
    # A row is no stray if a center outside its list takes its cost down to this share.
    const double STILL_STRAY "0.8"

    # While the tree grows, each round adds this share of centers, after this many batches with this step. Slower growth
    # gains under 0.05%.
    const double GROWTH "0.4"
    const int GROWTH_BATCHES "2"
    const double GROWTH_STEP "0.5"
    # The tree reads this share of the rows that the passes do. Its batches must still show each cluster's long axis, and
    # gain nothing from more rows than the maximum.
    const double GROWTH_SHARE "0.2"
    const int MIN_GROWTH_ROWS "256"
    const int MIN_GROWTH_ROWS_PER_CENTER "4"
    const int MAX_GROWTH_ROWS_PER_CENTER "40"
    # The search gives up after this many rounds that found too few clusters to split, as when most rows are copies.
    const int MAX_SHORTFALLS "16"

    # On real data, lists longer than this gain under 0.05%, and shorter ones save little beside a row's other costs.
    const int MAX_LIST "256"
    const int MIN_LIST "48"
    # After a pass, this many rows show what share of the cost the lists miss. On real data that is up to 2.5% after the
    # first pass, and falls. If it is above this over the root of the passes, the passes begin anew with lists this many
    # times longer. Their limit keeps them within the memory of two float64 copies of the centers.
    const int AUDITED_ROWS "192"
    const double MAX_MISSED "0.035"
    const int LENGTHENING "4"
    const int LONG_LIST_PER_COLUMN "4"
    const int MAX_LONG_LIST "1024"
    # Groups that the lists miss are also slow to find, so at least this many passes follow. Each saves several iterations.
    const int HARD_PASSES "10"
    # A hub's pool is this many lists long. With half as many the inertia is up to 0.4% higher.
    const int POOL_LISTS "8"
    # There are this many times sqrt(k) hubs, which balances the cost of finding a hub against that of ranking its pool.
    const double HUBS_PER_ROOT "2"
    # A center's crowding is this share of its mean squared distance from this many nearest others. With a share above 1,
    # lone centers take the place of the crowded ones in every list.
    const double CROWDING_SHARE "0.75"
    const int CROWD "10"

    # Under size limits, this many times the batches follow with prices. Their step falls between these two.
    const double PRICED_BATCHES "1.5"
    const double FIRST_PRICED_STEP "0.6"
    const double LAST_PRICED_STEP "0.05"
    # Prices cannot carry rows far. So in this first share of those batches, a center also moves to a cluster that is this
    # many times its limit, if its own has less than this share of that one's rows.
    const double PRICED_MOVES_SHARE "0.7"
    const double OVERFULL "1.5"
    const double PRICED_MOVE_FACTOR "0.4"
    # A batch has this share in the running average of a price's scale. No cluster counts as too large by more than this many
    # mean sizes. With much more of either, the prices begin to swing.
    const double SCALE_STEP "0.15"
    const double MAX_OVERFILL "5"
    # The prices have worked if no more than this share of the rows must still move. On descriptors and embeddings 1% must,
    # and where densities are very uneven 5% or more.
    const double MAX_MISFIT "0.03"

    # A cluster stands apart if its loss costs this many times its scatter along its long axis. Among clusters that touch,
    # the factor is 2 to 3. With fewer rows than this, a cluster looks so by chance.
    const double APART_LOSS "7"
    const int APART_ROWS "8"
    # Rows have few true dimensions if a cluster's long axis holds this share of its cost. Exact iterations are then cheap,
    # and gain much.
    const double THIN_SHARE "0.17"
    # Among the coded rows, each far region lies this many times a typical row's length from the main one.
    const double REGION_SHIFT "3"
    # The search gives up if rounding to codes makes up more than this share of the cost.
    const double MAX_CODE_ERROR "0.01"
    # A coded row's squared length is about 1. Up to this, 2^56, products of two such lengths stay within float32.
    const double MAX_CODED_NORM "7.2e16"
