import importlib
import sys
from types import SimpleNamespace

import pytest
import sympy as sp

from replicalc.codegen import output
from replicalc.codegen.package import package_files
from replicalc.symbolic.nodes import Average, H, Hazard, HazardExcess, LineIntegral, LogAddExp, LogH, Logistic
from replicalc.symbolic.records import Chapter, Constant, Expansion, Routine


@pytest.fixture(scope="session")
def sample_chapters():
    """Two chapters that use every feature of the generator, and none of the real derivations."""
    x, y, u = sp.symbols("x y u", real=True)
    a, b, eps, mu, alpha, K, log_K = sp.symbols("a b one_minus_q mu alpha K log_K", positive=True)
    q, X, Q, s, unused, Gamma, twice = sp.symbols("q X Q s unused Gamma twice", positive=True)
    B, slope = sp.Function("B"), sp.sqrt(q / eps)
    where = (
        (q, 1 - eps),
        (X, 1 + mu * eps),
        (unused, sp.gamma(mu)),
        (u, x * slope),
        (B(x), H(-x * slope) + sp.exp(-mu * q * x**2 / (2 * X)) / sp.sqrt(X) * H(x * slope / sp.sqrt(X))),
        (Q, Average(((B(x) - B(-x)) / (B(x) + B(-x))) ** 2, x)),
    )
    long_sum = sp.Add(*((-1) ** n * (a + n) ** n * sp.sqrt(b + n) / (n + a * b) ** 2 for n in range(1, 14)))

    def routine(name, arguments, body):
        return Routine("sample", name, "A sample.", arguments, body, where)

    first = (
        routine("tails", (u,), (H(u), LogH(u), Hazard(u), HazardExcess(u))),
        routine("A", (x, eps, mu), B(x) + B(-x)),
        routine("entropy", (eps,), Average(H(u) * LogH(u), x)),
        routine("two_stages", (eps, mu), (Q, Average(LogH(y * sp.sqrt(Q / (1 - Q))), y) + sp.log(X))),
        routine("shifted", (a, y), Average(H(a * x + y), x)),
        routine("kinked", (y,), Average(sp.Max(x - y, 0), x)),
        routine("small", (y,), (sp.log(1 + y), sp.exp(y) - 1, 2 - 2 * sp.exp(y))),
        routine("logits", (x, y), (LogAddExp(x, y), Logistic(x))),
        routine("flat", (alpha, K), (sp.Rational(1, 3), alpha, K**5 / 3, K**5 / 3)),
        routine("long", (a, b), -sp.exp(-(long_sum**2) / 10**40) * long_sum**3 / sp.sqrt(1 + long_sum**2)),
        routine(
            "assorted", (a,), sp.Max(a, 2, a**2) + sp.loggamma(a) * sp.atan(a) - sp.EulerGamma * sp.erf(a)
        ),
        routine("law", (alpha,), twice / alpha),
    )
    second = (
        Constant("laws", "TWICE", "Twice Gamma.", twice, 2 * Gamma),
        Constant("laws", "GAMMA", "Gamma.", Gamma, -1 / (sp.sqrt(sp.pi) * LineIntegral(H(u) * LogH(u), u))),
        Expansion(
            "laws", "capacity", "A series.", (log_K,), (s, -sp.log(s), Gamma / s), ((s, sp.sqrt(log_K)),)
        ),
        Expansion("laws", "entropy", "A series.", (alpha, log_K), (log_K, -alpha)),
        routine("added", (alpha,), alpha ** sp.Rational(1, 3)),
    )
    return {"first": Chapter("First", code=first), "second": Chapter("Second", code=second)}


@pytest.fixture(scope="session")
def sample_files(sample_chapters):
    return package_files(sample_chapters)


@pytest.fixture(scope="session")
def built(sample_files, tmp_path_factory):
    """The package generated from the sample chapters, imported under a name of its own."""
    root = tmp_path_factory.mktemp("built")
    renamed = {name: text.replace("replicalc_generated", "sampled") for name, text in sample_files.items()}
    output.update(root / "sampled", renamed)
    sys.path.insert(0, str(root))
    try:
        package, mp = importlib.import_module("sampled"), importlib.import_module("sampled.mp")
    finally:
        sys.path.remove(str(root))
    return SimpleNamespace(sample=package.sample, laws=package.laws, prelude=package.prelude, mp=mp)
