"""A view's charts as a picture."""

import json
import textwrap
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from gnban_rdl.errors import GnbanError
from gnban_rdl.report.layers import Layer, cause_layers, drawn_arrays, sales_layers, stride
from gnban_rdl.report.views import Views
from gnban_rdl.report.words import narrate
from gnban_rdl.runtime.atomic import replacing

SUFFIXES = (".png", ".svg", ".pdf")
WIDTH, HEIGHT, MARGIN = 1000, 360, 16  # of each chart
PIXELS = 1.3  # for each of those units
LINE = 140  # characters


@dataclass(frozen=True, repr=False)
class Picture:
    """Shows itself in a notebook."""

    specs: list[dict[str, Any]]  # a Vega specification for each chart, from the top down

    def __repr__(self) -> str:
        return f"<Picture of {self.specs[0]['title']['text']}>"

    def save(self, path: str | Path) -> None:
        """Write it to `path`, whose name ends in .png, .svg or .pdf."""
        path = Path(path)
        if path.suffix not in SUFFIXES:
            raise GnbanError(f"Cannot write {path.name}: end its name with .png, .svg or .pdf.")
        content = self._rendered(path.suffix)
        with replacing(path) as draft:
            draft.write_bytes(content)

    def _repr_png_(self) -> bytes:
        return self._rendered(".png")

    def _rendered(self, suffix: str) -> bytes:
        import vl_convert

        charts = "".join(
            f'<g transform="translate(0 {row * HEIGHT})">{vl_convert.vega_to_svg(spec, allowed_base_urls=[])}</g>'
            for row, spec in enumerate(self.specs)
        )
        height = len(self.specs) * HEIGHT
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}">{charts}</svg>'
        if suffix == ".svg":
            return svg.encode()
        return vl_convert.svg_to_png(svg, PIXELS) if suffix == ".png" else vl_convert.svg_to_pdf(svg)


def picture_of(view: Views, name: str) -> Picture:
    """Of a view of one row."""
    context, arrays = view.context, {key: array[0] for key, array in drawn_arrays(view).items()}
    [(sentence, _)] = narrate(view)
    sales = [layer for layer in sales_layers(view) if np.isfinite(arrays[layer.key]).any()]
    causes = [layer for layer in cause_layers(view) if arrays[layer.key].any()]
    signals = {"labels": context.short_dates, "anchor": context.shown, "stride": stride(context)}
    heading = name if name == context.target else f"{name}: {context.target}"
    specs = [_spec(sales, arrays, signals, heading, " ".join([sentence, *(context.scenario or [])]))]
    if causes:
        signals |= {"labels": context.short_dates[context.shown :], "anchor": 0}
        specs.append(_spec(causes, arrays, signals, "Why", "What each cause adds to the baseline, or takes from it."))
    return Picture(specs)


def chart_spec() -> dict[str, Any]:
    return json.loads(files(__package__).joinpath("assets/chart.json").read_text(encoding="utf-8"))


def _spec(
    layers: list[Layer], arrays: dict[str, np.ndarray], signals: dict[str, Any], heading: str, caption: str
) -> dict[str, Any]:
    def values(key: str | None) -> list[float | None]:
        return [None if np.isnan(value) else value for value in arrays[key].tolist()] if key else []

    drawn = [asdict(layer) | {"values": values(layer.key), "lows": values(layer.low)} for layer in layers]
    spec, signals = chart_spec(), signals | {"room": WIDTH}
    spec["data"][0]["values"] = drawn
    spec["signals"] = [
        signal | {"value": signals[signal["name"]]} if signal["name"] in signals else signal
        for signal in spec["signals"]
    ]
    title = {"text": heading, "subtitle": textwrap.wrap(caption, LINE)}
    return spec | {"width": WIDTH, "height": HEIGHT, "padding": MARGIN, "background": "white", "title": title}
