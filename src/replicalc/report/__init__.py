"""One page with the figures, the audit and the derivations. Private: ``replicalc report`` is the way in."""

import importlib.util

from replicalc.errors import ReplicalcError

if _absent := [
    name for name in ("jinja2", "latex2mathml", "matplotlib") if not importlib.util.find_spec(name)
]:
    raise ReplicalcError(
        f"The report needs the extra 'report', for {' and '.join(_absent)}. In replicalc's folder, run: "
        "pip install '.[report]'"
    )
