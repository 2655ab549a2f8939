"""Monasson and Zecchina's theory of internal representations at any K: n blocks of r replicas."""
