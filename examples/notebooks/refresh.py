"""Run the notebooks in place, ready to commit, and redraw the README's picture."""

import base64
from pathlib import Path

import nbformat
from nbclient import NotebookClient

HERE = Path(__file__).resolve().parent
WIDGET = "application/vnd.jupyter.widget-view+json"

for path in sorted(HERE.glob("*.ipynb")):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, record_timing=False, store_widget_state=False).execute()
    notebook.metadata.language_info = {"name": "python"}
    shown = [
        out.data for cell in notebook.cells for out in cell.get("outputs", ()) if "data" in out
    ]
    for data in shown:
        data.pop(WIDGET, None)  # A stored widget has no kernel, and would hide its still picture.
    nbformat.write(notebook, path)
    if path.stem.endswith("custom-networks"):
        picture = next(data["image/png"] for data in shown if "image/png" in data)
        (HERE.parents[1] / "docs/images/network.png").write_bytes(base64.b64decode(picture))
