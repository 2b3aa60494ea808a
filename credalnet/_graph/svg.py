"""A DAG as an SVG drawing."""

import html

import networkx as nx

from credalnet._display import label
from credalnet._types import Floats

from .layout import arrowhead, lay_out

_HEIGHT, _CHARACTER, _GAP, _MARGIN = 26, 7.4, 18, 4


def draw(graph: nx.DiGraph, left_out: int) -> str:
    """Boxes and arrows in colours that show on light and dark pages."""
    names = {node: label(node, 22) for node in graph}
    width = 16 + _CHARACTER * max(map(len, names.values()), default=0)
    layout = lay_out(graph, (width, _HEIGHT), _GAP)

    def points(corners: Floats) -> str:
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)

    shapes = [
        f'<polyline points="{points(route)}" fill="none" stroke="#808080"/>'
        f'<polygon points="{points(arrowhead(route, 8))}" fill="#808080"/>'
        for route in layout.routes
    ]
    shapes += [
        f'<rect x="{x - width / 2:.1f}" y="{y - _HEIGHT / 2:.1f}" width="{width:.1f}" '
        f'height="{_HEIGHT}" rx="8" fill="#e8f2fa" stroke="#0072b2"/>'
        f'<text x="{x:.1f}" y="{y + 4.5:.1f}" text-anchor="middle">'
        f"{html.escape(names[node])}</text>"
        for node, (x, y) in layout.centres.items()
    ]
    right, bottom = layout.size + 2 * _MARGIN
    if left_out:
        note = f"… and {left_out:,} more variables"
        shapes.append(f'<text x="0" y="{bottom + 10:.1f}" fill="#808080">{note}</text>')
        right, bottom = max(right, _CHARACTER * len(note)), bottom + 22
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{right:.0f}" height="{bottom:.0f}" '
        f'viewBox="{-_MARGIN} {-_MARGIN} {right:.0f} {bottom:.0f}" font-family="sans-serif" '
        f'font-size="13" class="tex2jax_ignore mathjax_ignore">{"".join(shapes)}</svg>'
    )
