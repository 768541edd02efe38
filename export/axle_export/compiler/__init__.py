"""From an int8 graph to C.

`fusion` groups the operators, a back end turns each group into a `Kernel`, `memory` places the
kernels' tensors in one arena, and `emit` writes the files.
"""
