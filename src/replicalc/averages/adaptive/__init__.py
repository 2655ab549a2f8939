"""The back end that assumes nothing about an expression: ball arithmetic, and quadrature that looks before it sums.

It is slower than generated code, which it checks, and replaces where that would overflow or miss some weight.
"""
