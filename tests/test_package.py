"""The package as it is shipped: its wheel, its imports, its docs and its memory limit."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for pattern in ("README.md", "docs/*.md", "docs/problems/*.md", "docs/benchmarks/*.md")
    for page in sorted(ROOT.glob(pattern))
]


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_runs_from_the_wheel_outside_the_checkout(tmp_path):
    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"manifoldkit"}
    assert (site / "manifoldkit" / "py.typed").exists()

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in python("-c", "import manifoldkit; print(manifoldkit.__file__)", **outside)
    rows = python("-m", "manifoldkit", "--save", "demo.png", **outside).splitlines()[1:4]
    assert [(row.split()[0], row.split()[-1]) for row in rows] == [
        (name, "converged") for name in ("DPCP", "ODL", "RGNMR")
    ]
    assert max(float(row.split()[-5]) for row in rows) < 1e-9
    assert (tmp_path / "demo.png").stat().st_size > 10_000


def test_the_core_imports_nothing_heavy_and_no_problem():
    loaded = set(python("-c", "import sys, manifoldkit; print(*sys.modules)").split())
    heavy = {"matplotlib", "tqdm", "joblib", "pandas", "sklearn", "scipy.optimize"}
    assert not loaded & {*heavy, "manifoldkit.problems", "manifoldkit.plotting"}


def samples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
@pytest.mark.parametrize(
    "page", list(filter(samples, PAGES)), ids=lambda page: str(page.relative_to(ROOT))
)
def test_every_code_sample_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for sample in samples(page):
        exec(compile(sample, str(page), "exec"), namespace)
    assert len(namespace) > 2


CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
import numpy as np, scipy.sparse as sp
import manifoldkit as mk
from manifoldkit.problems import dpcp, odl, rgnmr

rows, cols = np.divmod(np.arange(900), 30)
X = sp.coo_array(((rows + 1.0) * (cols + 1), (rows, cols)), shape=(10**6, 10**6))
fit = rgnmr.complete(X, 1, warn=False)
print(round(fit.predict(2, 3), 6))
for request in [
    fit.to_dense,
    lambda: dpcp.fit_subspace(X),
    lambda: odl.learn_dictionary(np.ones((2, 10**5))),
    lambda: mk.solve(mk.Problem(mk.Stiefel(10**5, 10**5), mk.atoms.l1)),
]:
    try:
        request()
    except MemoryError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_under_a_memory_cap_small_jobs_run_and_huge_ones_are_refused():
    value, *refusals = python("-c", CAPPED).splitlines()
    assert float(value) == 12
    assert ["over the limit" in refusal for refusal in refusals] == [True] * 4
