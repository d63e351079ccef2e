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
    # Leaving centers out for a few rows takes about 1 us to set up, and 15 cycles a pair beyond its columns.
    const int GLANCE_LEAST_VALUES "4096"
    const int GLANCE_LEAST_COLUMNS "24"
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
    # A k-d tree costs about 30 cycles a row to grow. For 2 << d centers that is repaid in half this many sweeps.
    const int CELL_SWEEPS "40"
    const int CELL_LEAST_ROWS "4000"
    # Visiting a cell costs as much as labelling about 60 rows in it. With many centers, leaves go down to a quarter.
    const int CELL_LEAF_ROWS "256"
    # A larger tree has tighter cells, and is grown out of the cache.
    const int CELL_MOST_BLOCK "262144"
    # A gap this many times the distance between rows of one group makes the float32 screen's error matter.
    const double REGION_GAP "32"
    # The same for int8, whose error is far larger.
    const double INT8_REGION_GAP "6"
    # Rows beyond 2^40 times the typical length are not screened at all. Fill values such as 1e20 are that far out.
    const double UNSCREENABLE_GAP "1e10"
    # Each region has the centers packed anew, which costs as much as labelling about 100 rows.
    const int REGIONS_LEAST_ROWS "2048"
    # A center this many times farther out than most rows gets a stand-in in int8, which serves rows 1.2 times as far out.
    const double FAR_CENTER "3"
    # From this many rows a center on, sorting the centers by length is under a hundredth of a sweep.
    const int SORTING_ROWS_PER_CENTER "64"
    # With shorter rows than this, k-means++ and `transform` are as fast by the referee alone.
    const int SEEDING_SCREEN_COLUMNS "12"
    const int EXPANDED_COLUMNS "24"
    const int EXPANDED_ROWS "32"  # at least a whole batch of `transform`
    # A fit may take 48 bytes a row, of which all but the screens need up to this many, and 8 more under cosine.
    const int OTHER_ROW_BYTES "32"
    # Group bounds and k-d trees get what that and 2 bytes a value leave, and this much of the fixed 64 MB.
    const double SPARE_BOUND_BYTES "27e6"
    # The centers' last eight places get up to this much of it, where there are enough rows to repay measuring from them.
    const double TRAIL_BYTES "14e6"
    const int TRAIL_ROWS_PER_CENTER "16"
    # Up to this size each thread has sums of its own, in its cache. Larger ones are shared, under a lock a cluster.
    const double PRIVATE_SUM_BYTES "1.2e6"

    # Results: these are part of what a seed gives.

    # Under tol="auto", inputs up to this many rows run until no label changes; their late iterations are cheap.
    const int SMALL_INPUT_ROWS "20000"
    # Up to this many rows the search, too, descends until no label changes, and gets more rounds and some restarts.
    const int TINY_INPUT_ROWS "1000"
    # Small inputs get up to k^2 more rounds, while rounds times n k (d + 4) stays below this: about a millisecond.
    const double SMALL_ROUNDS_WORK "2.4e5"
    # A sample is worth its copy if the rows are this many times more; it then also fits in 2 bytes a value.
    const int LEAST_SHRINKAGE "5"
    # The sample of a huge input grows with it, which leaves fewer passes over all rows, perhaps from disk.
    const int MOST_SHRINKAGE "200"
    # Under size limits, whatever the start. With 0.85, real data ended 0.3% worse.
    const double LIMITED_MOMENTUM "0.95"
    # A fit that is still going by then gets plain iterations, which are sure to settle.
    const int MOMENTUM_ITERATIONS "200"
    # Enough for the last splits of the start to see a cluster's shape.
    const int SEEDING_ROWS_PER_CENTER "32"
    # A split is found on at most this many rows, in this many iterations; Lloyd's algorithm does the rest.
    const int SPLIT_ROWS "256"
    const int SPLIT_ITERATIONS "3"
    # Raw distances in a round cluster vary by about 1.4 / sqrt(d) of their mean. A row with this in place of the 1.4 may
    # belong to a group of its own.
    const double FAR_ROW "16"
    # Halves gain about a third of what their whole did, so splits down to this share of the best would come first anyway.
    const double SPLIT_TOGETHER "0.5"
    # A center's nearest, with itself: those it may merge with.
    const int NEIGHBORS "4"
    # The first round swaps one center in this many. A round that fails halves that.
    const int FIRST_SWAPS "10"
    # So many swaps, as one for this many centers, spoil the groups of the group screen. This one costs only time.
    const int REGROUPING_SWAPS "32"
    # The share of the way to a random member that each center goes, to reach an optimum a few rows away.
    const double JIGGLE "0.6"
    # Enough for a small input to settle; the iterations that count go on from there.
    const int SETTLING_ITERATIONS "100"
    # Rounds on all rows, for far groups that both samples have missed. Each can find one group in every cluster.
    const int RESCUE_ROUNDS "30"
    # A part of a split or a merger with less than this share of the weight hardly moves the other part's center.
    const double LOPSIDED "0.005"
    # The costliest row of large, clean inputs costs up to 0.07 of an average cluster. One above this share is an outlier.
    const double LUMPY_ROW "0.1"
    # With more centers than this, such a row is too small a part of the inertia for its exact place to matter.
    const int LUMPY_CENTERS "64"
    # A row gains by joining a lone outlier if that is under sqrt(2) times as far as its center. The outlier is then within
    # 1 + sqrt(2) times that of the center, so the cheapest merger costs less than this many times what the row does.
    const double JOINING_RANGE "6"
    # Once the other centers have followed, a merger among even clusters costs as little as this part of Ward's price.
    const double MERGER_RELIEF "4"
    # Where rows are only just costlier than a merger, as in clean embeddings, a smaller gain does not repay a descent.
    const double NEGLIGIBLE_GAIN "5e-4"
    # A pass takes this many of the costliest rows for each center; most of them end up sharing one.
    const int FAR_ROWS_PER_CENTER "4"
    # Each pass serves all the far rows that it lists, so that more than three are rare.
    const int FAR_ROW_PASSES "30"
    # A summary is for rows of which one costs this many times the mean. Rows without a heavy tail stay well below that.
    const double OUTLIER_COST "30"
    # A summary has this many of the costliest rows for each center, and for eight more.
    const int SUMMARY_ROWS_PER_CENTER "6"
    # Or one row of the input in this many, up to 16 k^2: a milder tail has more rows that matter, and a larger input can
    # pay for them.
    const int SUMMARY_SHRINKAGE "50"
    # Beyond this many centers a summary gets fewer rounds: each costs more, and one wrong choice matters less. Below half
    # as many it needs fewer.
    const int SUMMARY_CENTERS "12"
    # With twice that many, it pays only if the input has this many times its rows.
    const int SUMMARY_LEAST_SHRINKAGE "8"
    # From this many rows on, a summary is so small a part of a fit that it gets half as many rounds again.
    const int SUMMARY_LARGE_INPUT "10000"
    # Its rows are dense. This many values take 8 MB.
    const double SUMMARY_VALUES "1e6"
    # A summary that has gained much is made again, because other rows are then the costliest.
    const int SUMMARY_PASSES "3"
    # The part of a sample by cost that is shared evenly among the clusters, so that cheap ones are represented too.
    const double CLUSTER_SHARE "0.3"
    # Single-row moves seldom gain more than this many rows' cost for each center.
    const double HARTIGAN_HOPE "2.0"
    # Each pass moves fewer rows, and seldom any after the fifth.
    const int HARTIGAN_PASSES "20"
    # The exact optimum for one column takes a few seconds, ten times the search, when its last table has this many.
    const double MOST_TABLE_ENTRIES "8e6"
    # About its median, a run's cost cannot be carried on from its neighbour's, so an entry takes this many times as long.
    const double MEDIAN_SLOWNESS "12"
