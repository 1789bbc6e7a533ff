"""The commands that turn a forecast into a decision."""

from pathlib import Path
from typing import Annotated

from typer import Option

import gnban_rdl as gnban
from gnban_rdl.cli import options as o
from gnban_rdl.cli.printing import done

SETTING = "NUMBER|COLUMN"


def order(
    model: o.ModelFolder,
    out: o.Out,
    lead_time: Annotated[str, Option(metavar=SETTING, help="The steps from an order to its delivery.")],
    review: Annotated[str, Option(metavar=SETTING, help="The steps until the next order.")] = "1",
    service: Annotated[str, Option(metavar=SETTING, help="The chance that the stock lasts.")] = "0.95",
    stock: Annotated[Path | None, Option(help="A table of each series' on_hand, on_order and pack_size.")] = None,
    data: o.Data = None,
    future: o.Future = None,
    allow_missing: o.AllowMissing = False,
    csv: o.Csv = False,
    device: o.Device = None,
) -> None:
    """Work out each series' safety stock, order-up-to level and order."""
    orders = gnban.order(
        model,
        data,
        lead_time=lead_time,
        review=review,
        service=service,
        stock=stock,
        future=future,
        allow_missing=allow_missing,
        out=out,
        csv=csv,
        device=device,
    )
    demand, safety = orders[["demand", "safety_stock"]].sum()
    lines = [f"Demand over lead time and review: {demand:,.1f} units. Safety stock: {safety:,.1f}."]
    if stock:
        lines.append(f"To order: {orders['order'].sum():,.0f} units, for {(orders['order'] > 0).sum():,} series.")
    done(out, None, *lines)


def elasticity(
    model: o.ModelFolder,
    out: o.Out,
    data: o.Data = None,
    future: o.Future = None,
    allow_missing: o.AllowMissing = False,
    csv: o.Csv = False,
    device: o.Device = None,
) -> None:
    """Show how each series' forecast responds to its price."""
    table = gnban.elasticity(model, data, future=future, allow_missing=allow_missing, out=out, csv=csv, device=device)
    low, middle, high = table["elasticity"].quantile([0.25, 0.5, 0.75])
    done(out, None, f"The median elasticity is {middle:.2f}, and half the series lie from {low:.2f} to {high:.2f}.")


COMMANDS = (order, elasticity)
