"""The steps of `quantize`: observe the float graph, choose scales, and round the weights."""
