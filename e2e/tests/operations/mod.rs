//! Installing Fairlead, running it in pairs, and seeing what it does.

mod chart;
mod gitops;
mod monitoring;
mod replicas;
mod rights;
mod shards;
mod start;
