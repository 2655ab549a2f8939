"""The opening of the replica calculation: from the volumes to an integral over overlaps.

For whole n and r, the n-th power of Z = sum_T V_T^r is an integral over n blocks of r copies of the weights.
The average over the patterns leaves a function of the copies' overlaps, and a conjugate variable for each
overlap makes the integral over the weights Gaussian.
"""

import sympy as sp

from replicalc.symbolic.algebra import solve_linear
from replicalc.symbolic.expansion import expand
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Trace, density
from replicalc.symbolic.overlap_matrix import OverlapMatrix
from replicalc.symbolic.page import BigO, Page
from replicalc_derivations.symbols import K, alpha, n, r, tau

CHECKS = "tests/derivations/test_free_energy.py"
E, phi = sp.symbols("E phi", cls=sp.Function)
S_n, W_n = sp.symbols("S_n W_n", real=True)
N, M, Z = sp.symbols("N M Z", positive=True)

_unit, _input, _pattern, _block, _place, _table = sp.symbols("l i nu a rho T", integer=True)
_PAIR = sp.symbols("beta gamma", integer=True)
_eigenvalue = sp.Symbol("zeta", positive=True)
_weights, _inputs, _fields, _votes, _volumes = map(sp.IndexedBase, ("J", "xi", "z", "tau", "V"))

# One replica's field at one unit and on one pattern, signed by the vote that it has to give.
SIGNED_FIELD = tau * _fields[_block, _place, _unit, _pattern]


def replicated_volume(page: Page) -> Trace:
    """State the model and replicate it. Returns the factor that one block contributes on one pattern."""
    patterns, field, J = (_pattern, 1, alpha * N), _fields[_unit, _pattern], sp.Symbol("J")
    page.define(
        "The model: a machine has N real weights J. Each of its K hidden units has M = N/K of them. It sees alpha N "
        "patterns of random inputs xi = +-1. On the pattern nu, unit l votes tau = +-1 by the sign of its field "
        "z, and a decoder turns the K votes into the output.",
        field,
        sp.Sum(_weights[_unit, _input] * _inputs[_unit, _input, _pattern], (_input, 1, M)) / sp.sqrt(M),
    )
    page.define(
        "A table T of all votes on all patterns is an internal representation. The weights that realise it "
        "fill the volume V_T. The integral is the mean over weights whose squares average to 1 at each unit.",
        _volumes[_table],
        sp.Integral(sp.Product(sp.Heaviside(_votes[_unit, _pattern] * field), (_unit, 1, K), patterns), J),
    )
    page.define(
        "Let Z be the sum of the r-th powers of these volumes, over the tables that give every pattern its "
        "required output. At r = 1 it is the whole volume of solutions, and as r -> 0 it counts the tables that "
        "can be realised. We want its typical logarithm. E is the mean over patterns and outputs.",
        phi(r),
        E(sp.log(Z)) / N,
    )
    page.assume(
        "The replica trick. A power of Z is easier to average than its logarithm. Find the mean of Z^n for "
        "whole n and r, continue the result to real values, and read off the first order in n.",
        E(Z**n),
        1 + n * E(sp.log(Z)) + BigO(n**2),
        by=f"{CHECKS}::test_parity_count_is_covers_count",
    )
    block = Trace(sp.Product(sp.Heaviside(SIGNED_FIELD), (_place, 1, r)))
    page.quote(
        "The replicated volume. A power of an integral is an integral over copies, the replicas, which all see "
        "the same patterns. Each of the n factors Z has a table of its own, and a block of r replicas that share "
        "it. The first index of z numbers the blocks, and rho the replicas in one. The sum over tables splits "
        "into one for each pattern, Tr, over the votes that give the required output.",
        Z**n,
        sp.Integral(sp.Product(block, (_block, 1, n), patterns), J),
        by=f"{CHECKS}::test_replicated_volume_of_a_small_machine",
    )
    return block


def average_over_patterns(page: Page) -> None:
    """The fields of all replicas on one pattern are Gaussian, with the overlaps as their covariance."""
    source, xi = sp.symbols("k xi", real=True)
    term = page.define(
        "Now average over the patterns. One input adds this to any weighted sum of the replicas' fields, where k is "
        "the same weighted sum of their weights on that input.",
        sp.Symbol("z_k"),
        source * xi / sp.sqrt(M),
    )
    generating = page.derive(
        "Average over xi = +-1, and expand. The term in k^2 gives the covariances of the fields. The others vanish "
        "even when summed over all M inputs.",
        sp.log(E(sp.exp(term))),
        _log_mean_exp,
        term,
        xi,
    )
    page.derive(
        "Read off the covariance of the fields of two replicas beta and gamma at one unit, and sum over its inputs. It "
        "is the overlap of their weights. Different units have different inputs, and are independent.",
        sp.IndexedBase("q")[_PAIR],
        _covariance,
        generating,
        source,
    )
    page.assume(
        "So for large N the fields are Gaussian, and a pattern sees the weights through their matrix of overlaps "
        "Q alone. Each of the alpha N patterns gives the same mean factor W_n. Sort the weights by their "
        "overlaps, and call the volume of those with given overlaps exp(N S_n).",
        E(Z**n),
        sp.Integral(sp.exp(N * (S_n + alpha * sp.log(W_n))), sp.Symbol("Q")),
        by="tests/simulate/test_simulations.py::test_the_defaults_agree_with_the_theory",
    )


def _log_mean_exp(exponent: sp.Expr, sign: sp.Symbol) -> sp.Expr:
    """The logarithm of the mean of exp(exponent) over sign = +-1, to its first order in 1/M."""
    mean = sum(sp.exp(exponent.subs(sign, value)) for value in (1, -1)) / 2
    series = expand(sp.log(mean), 1 / M, terms=2).first(1)
    return series.as_expr() + BigO(series.small**series.order)


def _covariance(generating: sp.Expr, source: sp.Symbol) -> sp.Expr:
    """The mixed second derivative of one input's generating function, summed over the inputs."""
    shares = {replica: sp.Dummy() for replica in _PAIR}
    mixture = sum(share * _weights[replica, _input] for replica, share in shares.items())
    scale, term = generating.subs(source, mixture).diff(*shares.values()).as_independent(_input)
    return scale * sp.Sum(term, (_input, 1, M))


def entropy_by_conjugates(page: Page, overlaps: OverlapMatrix) -> sp.Expr:
    """The log-volume, per weight, of spherical weights with these overlaps, summed over the eigenvalues."""
    J, conjugate, mode = sp.Symbol("J", real=True), sp.Symbol("zeta_hat", positive=True), sp.Function("s_Q")
    exponent = conjugate * (_eigenvalue - J**2) / 2
    integral = page.quote(
        "Next the volume exp(N S_n). Write the delta function that fixes each overlap as a Fourier integral over a "
        "conjugate overlap. The inputs then decouple, and so do the eigenvectors of Q. Along one with the "
        "eigenvalue zeta, and the conjugate zeta_hat, a single weight J is left. It may be taken as a standard "
        "normal, since the diagonal of Q fixes the norms.",
        mode(_eigenvalue, conjugate),
        sp.log(sp.Integral(sp.exp(exponent - J**2 / 2), (J, -sp.oo, sp.oo)) / sp.sqrt(2 * sp.pi)),
        by=f"{CHECKS}::test_conjugates_give_the_volume_of_two_vectors",
    )
    free = page.derive("Do the Gaussian integral.", mode(_eigenvalue, conjugate), _log_average, integral)
    stationary = page.derive(
        "For large N the integral over the conjugate is ruled by the point where this is stationary.",
        conjugate,
        lambda: solve_linear(sp.numer(sp.together(free.diff(conjugate))), conjugate),
    )
    share = page.derive("Put it back.", mode(_eigenvalue), _expanded_at, free, conjugate, stationary)
    return page.derive(
        "Sum over the eigenvalues of Q. With the multiplicities that replica symmetry gives them they average to "
        "1, so only their logarithms are left: half the ln det of Q.",
        S_n,
        _over_spectrum,
        share,
        overlaps,
    )


def _log_average(logarithm: sp.Expr) -> sp.Expr:
    """The logarithm of an integral over the real line, as that of a Gaussian average."""
    factor, integral = logarithm.args[0].as_independent(sp.Integral)
    (variable,) = integral.variables
    return sp.expand_log(
        sp.log(gaussian_average(sp.powsimp(factor * integral.function / density(variable)), variable))
    )


def _expanded_at(expr: sp.Expr, unknown: sp.Symbol, value: sp.Expr) -> sp.Expr:
    return sp.expand(expr.subs(unknown, value))


def _over_spectrum(share: sp.Expr, overlaps: OverlapMatrix) -> sp.Expr:
    """The sum of a function of `_eigenvalue` over the eigenvalues of a matrix with ones on its diagonal."""
    total = sp.Add(*(count * share.subs(_eigenvalue, value) for value, count in overlaps.spectrum()))
    plain, logarithms = total, sp.S.Zero
    for each in sorted(total.atoms(sp.log), key=sp.default_sort_key):
        logarithms += sp.factor(total.xreplace({each: (mark := sp.Dummy())}).diff(mark)) * each
        plain = plain.xreplace({each: 0})
    return logarithms + sp.expand(plain.subs(overlaps.own, 1 - overlaps.block - overlaps.common))
