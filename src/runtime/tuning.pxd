# The tuning constants, each with the reason for its value. Those of the search are in search/ and minibatch/.


cdef extern from *:
    # The constants of this first part change only the time and the memory that a call takes, never its result.

    # Handing work to a waiting thread costs about 2 us, so each thread must get at least 15 us of work.
    const double CYCLES_PER_THREAD "5e4"
    # A task is long enough to hide its start-up cost, and short enough to balance the threads.
    const double CYCLES_PER_TASK "3e5"
    # Ctrl-C is noticed between tasks, so no task should take more than about 20 ms.
    const double MAX_TASK_CYCLES "6e7"
    # Retaking the GIL from a busy thread costs 5 ms. Once in 100 ms that is bearable, and Ctrl-C still feels prompt.
    const double SIGNAL_SECONDS "0.1"
    # For less work than this (30 us), releasing the GIL would cost the caller more than it gives other threads.
    const double CYCLES_WITH_GIL "1e5"

    # Packing the centers for a screen costs as much as measuring about this many rows against all of them exactly.
    const int FEW_ROWS "6"
    # The few-rows screen takes about 1 us to set up, and 15 cycles for each row and center on top of the work on their
    # columns. So it needs centers with this many values in all, and this many columns.
    const int FEW_ROWS_MIN_VALUES "4096"
    const int FEW_ROWS_MIN_COLUMNS "24"
    # With more columns, a tile of rows is larger than any cache, and an int8 dot product could overflow.
    const int MAX_SCREENED_COLUMNS "65536"
    # With fewer columns, k-means++ is as fast without a screen.
    const int SEEDING_SCREEN_MIN_COLUMNS "12"

    # Making a bound from an int8 dot product costs as much as 16 more columns would. The saving on the other columns, over
    # all k centers, must pay for about 100 cycles of bookkeeping a row. Against int16 it must be twice as large.
    const int INT8_OVERHEAD_COLUMNS "16"
    const int INT8_MIN_PRODUCTS "3000"
    const int INT8_MIN_ROWS "64"
    # One core makes about this many multiply-adds a cycle in the int8 screen, and in int16 between images.
    const double INT8_PRODUCTS_PER_CYCLE "32"
    const double INT16_PRODUCTS_PER_CYCLE "26"
    # Finding the axes and their number costs as much as labelling about 2,000 rows, so it needs this many.
    # With fewer columns or centers, images save too little. With more columns, their products could overflow.
    const int PROJECTION_MIN_ROWS "16384"
    const int PROJECTION_MIN_COLUMNS "40"
    const int PROJECTION_MAX_COLUMNS "16384"
    const int PROJECTION_MIN_CENTERS "128"
    # The wider the rows, the more often that search is in vain. So rows times centers must be this much for each column.
    const double PROJECTION_PAIRS_PER_COLUMN "25000"
    # If three axes explain less than this share of 64 centers' spread, 31 give no useful bounds. Descriptors have 0.35.
    const double MIN_LEADING_SHARE "0.24"
    # The upper bound that a group must be ruled out against is, squared, about this many times the true distance.
    const double PROJECTION_UPPER_SLACK "1.08"
    # Images are used if they promise to take at most this share of the time.
    const double PROJECTION_MAX_COST "0.8"
    # A center that is this many times farther from the origin than most rows gets a stand-in on the int8 screen. The
    # stand-in serves rows up to 0.4 times as far out as the center, which is then 1.2 times as far as most rows.
    const double FAR_CENTER "3"
    # With this many rows for each center, sorting the centers by length takes under a hundredth of a sweep.
    const int SORTING_ROWS_PER_CENTER "64"
    # int16 halves the cost of the products. With fewer columns those are not the main cost, and with fewer values the
    # saving does not pay for making the copy.
    const int INT16_MIN_COLUMNS "5"
    const int INT16_MIN_VALUES "10000"
    # Building a k-d tree costs about 30 cycles a row. It is repaid once sweeps times k / 2^d reaches this number.
    const int KDTREE_SWEEPS "40"
    const int KDTREE_MIN_ROWS "4000"
    # Visiting a node costs as much as labelling about 60 rows. With many centers, leaves shrink to a quarter of this.
    const int KDTREE_LEAF_ROWS "256"
    # A tree over more rows has tighter boxes, but it is built outside the cache.
    const int KDTREE_MAX_ROWS "262144"

    # Groups of rows get origins of their own if the gap between them is this many times the distance between two rows of
    # one group. From there on the float32 screen's error matters.
    const double REGION_GAP "32"
    # The centers are packed again for each region, which costs as much as labelling about 100 rows.
    const int REGIONS_MIN_ROWS "2048"

    # The sequential update labels this many rows ahead: enough to pay for packing the centers, and few enough that the
    # centers drift little meanwhile.
    const int MIN_LOOKAHEAD "64"
    const int MAX_LOOKAHEAD "1024"
    # With fewer columns or rows, `transform` is as fast without dot products. The rows must also fill one of its batches.
    const int EXPANSION_MIN_COLUMNS "24"
    const int EXPANSION_MIN_ROWS "32"

    # A fit may use 2 bytes a value, 48 bytes a row and a fixed 64 MB (docs/guarantees.md). Apart from the screens it needs
    # up to 32 of those 48, and 8 more if the metric normalizes the rows.
    const int BYTES_PER_VALUE "2"
    const int SCREEN_BYTES_PER_ROW "16"
    # This much of the 64 MB goes to the int8 screen's bounds, or to k-d trees.
    const double SCREEN_FIXED_BYTES "27e6"
    # Up to this much of it holds the centers' positions in recent sweeps. They are kept only with this many rows for each
    # center, because measuring the drift from them must pay for itself.
    const double HISTORY_BYTES "14e6"
    const int HISTORY_ROWS_PER_CENTER "16"
    # Up to this size, each thread has exact sums of its own, which stay in its cache. Larger sums are shared by the threads,
    # with a lock for each cluster.
    const double PRIVATE_SUM_BYTES "1.2e6"

    # The constants from here on affect the result that a seed gives.

    # This takes the place of REGION_GAP for the int8 screen and the mini-batch search, whose errors matter sooner.
    const double INT8_REGION_GAP "6"
    # Rows beyond 2^40 times the typical length cannot be screened at all. Fill values such as 1e20 are that far out.
    const double UNSCREENABLE_GAP "1e10"
    # The referee takes this many times as long as the float32 screen for one pair of a row and a center.
    const int REFEREE_COST "8"
    # Rows that are screened only once go to int16 from this many columns, centers and rows on. With fewer, rounding them or
    # the centers takes what the products save.
    const int INT16_RANKING_COLUMNS "24"
    const int INT16_RANKING_CENTERS "48"
    const int INT16_RANKING_ROWS "512"
    const int INT16_ONE_SWEEP_ROWS "2048"  # a sweep does less for each row than a ranking, so it needs more

    # Under tol="auto", inputs of up to this many rows run until no label changes, because their late iterations are cheap.
    const int SMALL_INPUT_ROWS "20000"
    # This is the momentum under size limits. With 0.85, the inertia on real data is 0.3% higher.
    const double LIMITED_MOMENTUM "0.95"
    # After this many iterations momentum is turned off, because plain iterations are sure to settle.
    const int MOMENTUM_ITERATIONS "200"
    # A bisecting start uses this many rows for each center, so that its last splits still see a cluster's shape.
    const int BISECTING_ROWS_PER_CENTER "32"
    # A split is found on at most this many rows, in this many iterations. Lloyd's algorithm refines it later.
    const int SPLIT_ROWS "256"
    const int SPLIT_ITERATIONS "3"
    # Splits would be half of the search of an input up to this size, so there all but their last iteration read fewer rows.
    const int ROUGH_SPLIT_INPUT "2500"
    const int ROUGH_SPLIT_ROWS "80"
    # The raw distances in a round cluster vary by about 1.4 / sqrt(d) of their mean. A row that is above the mean by this
    # much over sqrt(d) may belong to a group of its own.
    const double FAR_ROW "16"
    # Splitting a half gains about a third of what splitting the whole did. So splits that gain at least this share of the
    # best one would come before any new half anyway, and can be made together.
    const double SPLIT_TOGETHER "0.5"
    # This share of a sample by cost is divided evenly among the clusters, so that cheap clusters are represented too.
    const double CLUSTER_SHARE "0.3"
    # With this many entries in its last table, the exact optimum for one column takes a few seconds, which is ten
    # times as long as the search.
    const double MAX_TABLE_ENTRIES "8e6"
    # A segment's cost about its median cannot be updated from its neighbor's, so an entry takes this many times as long.
    const double MEDIAN_SLOWNESS "12"
