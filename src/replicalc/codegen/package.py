"""The whole generated package, as text: chapters in, file contents out."""

from collections.abc import Mapping, Sequence
from importlib import resources

from replicalc.codegen.catalogue import catalogue_text
from replicalc.codegen.constants import constant_digits
from replicalc.codegen.modules import SYMPY_LINE, Record, banner, import_statement, module_source
from replicalc.codegen.polynomial_tables import table_files
from replicalc.codegen.targets import MPMATH, NUMPY, Target
from replicalc.codegen.trees import FILE_NAME
from replicalc.errors import DerivationError
from replicalc.symbolic.polynomial_table import PolynomialTable
from replicalc.symbolic.records import Chapter, Constant
from replicalc_derivations import glossary


def package_files(chapters: Mapping[str, Chapter]) -> dict[str, str]:
    """The text of each file by its path in the package. The keys of ``chapters`` name their sources."""
    records: dict[str, list[Record]] = {}
    sources: dict[str, dict[str, str]] = {}
    for source, chapter in chapters.items():
        for record in chapter.code:
            if not record.module.isidentifier() or record.module in ("mp", "panels", "prelude"):
                raise DerivationError(
                    f"{source} names the module {record.module!r}, which is taken or not valid."
                )
            records.setdefault(record.module, []).append(record)
            sources.setdefault(record.module, {})[source] = chapter.title.rstrip(".")
    digits = constant_digits(
        each for module in records.values() for each in module if isinstance(each, Constant)
    )

    files = {
        FILE_NAME: catalogue_text(list(chapters.values()), digits),
        "py.typed": banner("replicalc.codegen"),
    }
    tables = {
        module: [each for each in code if isinstance(each, PolynomialTable)]
        for module, code in records.items()
    }
    shared = resources.files("replicalc.symbolic") / "panels.py"
    files["mp/panels.py"] = banner("replicalc.symbolic.panels") + shared.read_text(encoding="utf-8")
    for target, folder in ((NUMPY, ""), (MPMATH, "mp/")):
        files[f"{folder}__init__.py"] = _index(sorted(records), target)
        files[f"{folder}prelude.py"] = banner("replicalc.codegen.preludes") + target.prelude()
        for module, titles in sources.items():
            if tables[module] and not target.arrays:
                continue  # tables serve the solvers, which work in double precision
            text = module_source(
                [each for each in records[module] if not isinstance(each, PolynomialTable)],
                target,
                digits,
                summary=f"{'. '.join(titles.values())}.\n\n{glossary.notation(module)}",
                source=", ".join(titles),
            )
            files |= (
                table_files(module, text, tables[module])
                if tables[module]
                else {f"{folder}{module}.py": text}
            )
    return dict(sorted(files.items()))


def _index(modules: Sequence[str], target: Target) -> str:
    summary = (
        "The theory of tree committee machines in NumPy. The subpackage ``mp`` holds the same in mpmath."
        if target.arrays
        else "The theory of tree committee machines in mpmath, at the caller's precision."
    )
    names = sorted(name for name in (*modules, "prelude") if not name.startswith("_"))
    listed = "".join(f'    "{name}",\n' for name in names)
    imports = import_statement(target.package, names)
    head = banner("replicalc_derivations") + SYMPY_LINE * target.arrays
    return f'{head}"""{summary}"""\n\n{imports}\n\n__all__ = [\n{listed}]\n'
