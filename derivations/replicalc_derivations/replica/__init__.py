"""The replica calculation for one layer of weights.

The passes take an expression and give one. They know nothing of a model but where its labels come from:

1. `replicate` writes Z^n for a whole n, with a teacher as one more replica.
2. `disorder` averages over the inputs, and brings in the overlaps and their conjugates.
3. `ansatz` does the sums over pairs of replicas, by the algebra of blocks.
4. `decouple` trades each square for a Gaussian field, which leaves one weight and one example.
5. `limits` takes n -> 0, and where it is asked for T -> 0.
6. `variation` gives the replicon, and `stationarity` the derivatives that the saddle-point equations set to 0.

`general` writes those on a page. `sites` and `examples` then do the integrals of a `statement`, `calculation` adds up
their `terms`, and `appendix` goes on to the `equations` and the `results`.
"""
