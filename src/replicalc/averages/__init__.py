"""The back ends for averages that generated code does not take itself: nested ones, and those over K votes.

The averages over votes rest on textbook identities that are typed here, which docs/vote-averages.md lists with
their tests.
"""
