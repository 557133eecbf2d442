//! A real GPU, through the CUDA driver API.
