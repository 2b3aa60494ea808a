"""Check an installed credalnet against the checkout whose path is given, and do the three jobs."""

import re
import sys
from pathlib import Path

import pandas as pd

import credalnet as cn

checkout, package = Path(sys.argv[1]), Path(cn.__file__).parent
assert checkout not in package.parents, f"{package} is the checkout, not an installed copy"

for source, installed in (("credalnet", package), ("models", package / "models")):
    for file in (checkout / source).rglob("*.py*"):
        name = file.relative_to(checkout / source)
        assert "__pycache__" in name.parts or (installed / name).exists(), f"{file} is missing"

net = cn.learn([("C", "F")], pd.DataFrame({"C": [0, 0, 1], "F": [0, 0, 1]}))
assert cn.maximal(net, "C", {"F": 0}).solver == "ncc", "the models' solvers were not found"

for tutorial in sorted(checkout.glob("docs/tutorials/*.md")):
    samples = re.findall(r"^```python\n(.*?)^```", tutorial.read_text("utf-8"), re.M | re.S)
    assert samples, f"{tutorial} has no samples"
    exec(compile("\n".join(samples), tutorial, "exec"), {})
