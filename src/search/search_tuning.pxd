# The search's constants, each with the reason for its value. They are part of the result that a seed gives.


cdef extern from *:
    # Up to this many rows the search descends until no label changes, and gets more rounds and some restarts.
    const int TINY_INPUT_ROWS "1000"
    # A small input gets up to k^2 more rounds: this many if n k (d + 4) is this much, which takes under a millisecond.
    # Smaller inputs get as much work in all. Larger ones get less, because their optima differ less.
    const double SMALL_ROUNDS "20"
    const double SMALL_ROUND_WORK "1.2e4"
    # A sample is worth its copy if the rows are this many times more; it then also fits in 2 bytes a value.
    const int MIN_SHRINKAGE "5"
    # The sample of a huge input grows with it, which leaves fewer passes over all rows, perhaps from disk.
    const int MAX_SHRINKAGE "200"
    # Without a descent on a sample, a limit on the last iterations is this much higher. They then end below 25 plain ones.
    const int UNSAMPLED_ITERATIONS "4"
    # A center's nearest, with itself: those it may merge with.
    const int NEIGHBORS "4"
    # The first round swaps one center in this many. A round that fails halves that.
    const int FIRST_SWAPS "10"
    # So many swaps, as one for this many centers, spoil the groups of the int8 screen. This one costs only time.
    const int REGROUPING_SWAPS "32"
    # The share of the way to a random member that each center goes, to reach an optimum a few rows away.
    const double JIGGLE "0.6"
    # Enough for a small input to settle; the iterations that count go on from there.
    const int SETTLING_ITERATIONS "100"
    # Rounds on all rows, for far groups that both samples have missed. Each can find one group in every cluster.
    const int RESCUE_ROUNDS "30"
    # A part of a split or a merger with less than this share of the weight hardly moves the other part's center.
    const double LOPSIDED "0.005"
    # A cluster may take the center of the one that merges into it, if its split gains this many times what the merger costs.
    const double RECUT_GAIN "3"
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
    # After the mini-batch search, the exact checks cost as much as the rest. So joined groups are looked for only if this
    # share of the clusters stands apart, and far rows only if one costs this many times the mean.
    const double APART_SHARE "0.25"
    const double OUTLYING_COST "10"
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
    const int SUMMARY_MIN_SHRINKAGE "8"
    # From this many rows on, a summary is so small a part of a fit that it gets half as many rounds again.
    const int SUMMARY_LARGE_INPUT "10000"
    # Its rows are dense. This many values take 8 MB.
    const double SUMMARY_VALUES "1e6"
    # A summary that has gained much is made again, because other rows are then the costliest.
    const int SUMMARY_PASSES "3"
    # A breath compares all pairs of centers. With more than this, one group is a small part of the inertia anyway.
    const int MAX_BREATHING_CENTERS "256"
    # Likewise if the cheapest merger adds less than this share of the inertia. Breaths then gain under 0.1%.
    const double MIN_BREATHING_MERGER "1e-3"
    # Among separate groups, the first iteration takes a new center to its group, and the second weighs the group.
    const int GROUP_ITERATIONS "2"
    # A breath can fail by chance, so they end only once one in this many of those allowed has failed.
    const int BREATHS_PER_FAILURE "4"
    # With more values than this, on average, sparse rows share enough columns for the other starts.
    const int SHORT_ROW "40"
    # The start for short rows ends after this many passes, or once one moves less than this share of the rows.
    const int SHORT_ROW_PASSES "40"
    const double SETTLED_SHARE "0.005"
    # Single-row moves seldom gain more than this many rows' cost for each center.
    const double HARTIGAN_HOPE "2.0"
    # After this many runs, or more with more effort, they are not expected to gain more than they have before.
    const int HARTIGAN_TRIALS "3"
    # A pass returns to the rows that would move if their own cluster cost them this many times more.
    const double HARTIGAN_MARGIN "1.12"
    # Each pass moves fewer rows, and seldom any after the fifth.
    const int HARTIGAN_PASSES "20"
    # A smaller relative change of the inertia may be only rounding.
    const double INERTIA_ROUNDING "1e-12"
    # A uniform sample is suspect if it gives a center to a lone row that would otherwise cost this share of its inertia.
    const double LONE_ROW_SHARE "0.1"
