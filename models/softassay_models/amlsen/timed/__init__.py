"""The default preset for assays in time: kernels with memory and drift, weighed by their forward errors."""
