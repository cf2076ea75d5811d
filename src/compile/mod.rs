//! Rules with extensions, rewritten for an unmodified Prometheus.
