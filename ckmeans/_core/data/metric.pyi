class MetricRules:
    l1: bool
    spherical: bool
    median: bool

METRICS: dict[str, MetricRules]
