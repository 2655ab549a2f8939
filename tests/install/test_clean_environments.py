"""Each way to install, in a new environment outside the checkout. These download the dependencies."""

import json
import shutil
import sys
import tarfile

import pytest

pytestmark = pytest.mark.slow

PIP = ("-m", "pip", "install", "--quiet", "--no-compile")


@pytest.fixture
def source(dist, tmp_path):
    """A copy of the project, from the sdist."""
    (sdist,) = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        archive.extractall(tmp_path / "source", filter="data")
    (folder,) = (tmp_path / "source").iterdir()
    return folder


@pytest.fixture
def python(run, tmp_path):
    run(sys.executable, "-m", "venv", "environment")
    return tmp_path / "environment" / "bin" / "python"


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.mark.parametrize("way", ["wheel", "git", "editable"])
def test_every_command_works(way, run, python, wheel, source, tmp_path):
    def install(extra):
        requirement = {
            "wheel": [f"{wheel}{extra}"],
            "git": [f"replicalc{extra} @ git+file://localhost{source}"],  # pip 23 wants a host here
            "editable": ["--editable", f"{source}{extra}"],
        }
        run(python, *PIP, *requirement[way])

    if way == "git":
        author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All files"]):
            run("git", "-C", source, *author, *step)
    install("")
    replicalc = python.with_name("replicalc")
    home = source if way == "editable" else python.parents[1]
    assert run(python, "-c", "import replicalc_generated as code; print(code.__file__)").startswith(str(home))

    run(replicalc, "derive", "--out", "derived")
    assert contents(tmp_path / "derived") == contents(source / "generated")
    row = json.loads(run(replicalc, "solve", "teacher", "--K", "1", "--alpha", "50", "--json"))
    assert row["q"] == pytest.approx(0.999230833518777, abs=1e-8)
    assert r"\frac{128}" in run(replicalc, "show", "eq24", "--steps", "--latex")
    assert "misprint" in run(replicalc, "audit")

    plot = ("solve", "dominant", "--K", "3", "--alpha", "0.5:1:3", "--plot", "plot.png")
    assert "extra 'report'" in run(replicalc, "report", "--out", "report", status=1)
    assert "extra 'report'" in run(replicalc, *plot, status=1)
    install("[report]")
    run(replicalc, *plot)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    if way == "wheel":
        run(replicalc, "report", "--out", "report")
        assert "<math" in (tmp_path / "report" / "index.html").read_text(encoding="utf-8")
    else:  # these tests write the page from a few points, and save a minute or two
        run(python, *PIP, "pytest")
        run(python, "-m", "pytest", source / "tests" / "report" / "test_command.py")


@pytest.mark.parametrize("state", ["missing", "empty"])
def test_make_sets_up_and_derives_without_generated_code(state, run, source):
    generated = source / "generated"
    committed = contents(generated)
    shutil.rmtree(generated)
    if state == "empty":
        generated.mkdir()
    run("make", "-C", source, "derive", f"PYTHON={sys.executable}")
    assert contents(generated) == committed
    assert "Gamma" in run(source / ".venv" / "bin" / "replicalc", "scalings")


def test_the_tour_runs_in_a_jupyter_kernel(run, python, wheel, source, tmp_path):
    run(python, *PIP, f"{wheel}[report]", "ipykernel", "nbclient")
    tour = shutil.copy(source / "examples" / "tour.ipynb", tmp_path)
    run(python.with_name("jupyter-execute"), "--inplace", tour)
    cells = json.loads((tmp_path / "tour.ipynb").read_text(encoding="utf-8"))["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert {"text/latex", "text/html", "image/png"} <= {
        kind for each in outputs for kind in each.get("data", {})
    }
    assert [output for output in outputs if output.get("name") == "stderr"] == []
