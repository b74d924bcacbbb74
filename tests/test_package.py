import json
import os
import shutil
import sys
from pathlib import Path

from support import CHECKOUT, run


def test_the_built_wheel_runs_the_demo_outside_the_checkout_with_no_writable_cache(tmp_path):
    source, uv = tmp_path / "source", Path(sys.executable).with_name("uv")
    shutil.copytree(CHECKOUT / "src", source / "src", ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    built = run(uv, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, source)
    assert built.returncode == 0, built.stderr
    wheel = next(tmp_path.glob("*.whl"))
    variables = os.environ | {"PYTHONPATH": str(wheel), "XDG_CACHE_HOME": "/dev/null/nowhere"}
    where = run(sys.executable, "-c", "import spamspark; print(spamspark.__file__)", env=variables)
    assert where.stdout.startswith(str(wheel))
    done = run(sys.executable, "-m", "spamspark", "demo", "--json", cwd=tmp_path, env=variables)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["accuracy"] > 0.85
