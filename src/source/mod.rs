//! The running program as its author wrote it: lines, stacks and the names of variables.
