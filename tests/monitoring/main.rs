//! The numbers that an exporter reads, and the Prometheus rules that alert on them.

mod alerts;
mod numbers;
mod prometheus;
