import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def dist(tmp_path_factory, pytestconfig):
    """A folder with the sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, pytestconfig.rootpath]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


@pytest.fixture(scope="session")
def wheel(dist):
    (path,) = dist.glob("*.whl")
    return path


@pytest.fixture
def run(tmp_path):
    """Run a command outside the checkout, check its exit status, and return all that it printed."""
    inherited = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MAKEFLAGS")}

    def run(*command, status=0, **variables):
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", cwd=tmp_path, env=inherited | variables
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    return run
