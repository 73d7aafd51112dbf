//! What happens next: the pure session core, the actors around it, the keeper, and the agent protocols.

pub mod agent;
