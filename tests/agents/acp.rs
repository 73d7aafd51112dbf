//! What is particular to the ACP agents.
