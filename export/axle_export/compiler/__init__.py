"""From an int8 graph to C.

`fusion` groups the operators, a back end offers kernels for each group, `choice` picks one,
`memory` places their tensors in one arena, and `emit` writes the files.
"""
