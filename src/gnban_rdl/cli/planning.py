"""The commands that turn a forecast into a decision."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import gnban_rdl as gnban
from gnban_rdl.cli import options as o
from gnban_rdl.cli.printing import done

SETTING = "NUMBER|COLUMN"


def forecasting(
    data: o.Data = None,
    future: o.Future = None,
    allow_missing: o.AllowMissing = False,
    allow_changed: o.AllowChanged = False,
    csv: o.Csv = False,
    device: o.Device = None,
) -> dict[str, Any]:
    return locals()


@o.taking(forecasting)
def order(
    model: o.ModelFolder,
    out: o.Out,
    lead_time: Annotated[str, Option(metavar=SETTING, help="The steps from an order to its delivery.")],
    review: Annotated[str, Option(metavar=SETTING, help="The steps until the next order.")] = "1",
    service: Annotated[str, Option(metavar=SETTING, help="The chance that the stock lasts.")] = "0.95",
    stock: Annotated[Path | None, Option(help="A table of each series' on_hand, on_order and pack_size.")] = None,
    **options: Any,
) -> None:
    """Work out each series' safety stock, order-up-to level and order."""
    orders = gnban.order(model, lead_time=lead_time, review=review, service=service, stock=stock, out=out, **options)
    demand, safety = orders[["demand", "safety_stock"]].sum()
    lines = [f"Demand over lead time and review: {demand:,.1f} units. Safety stock: {safety:,.1f}."]
    if stock:
        lines.append(f"To order: {orders['order'].sum():,.0f} units, for {(orders['order'] > 0).sum():,} series.")
    done(out, None, *lines)


@o.taking(forecasting)
def elasticity(model: o.ModelFolder, out: o.Out, **options: Any) -> None:
    """Show how each series' forecast responds to its price."""
    low, middle, high = gnban.elasticity(model, out=out, **options)["elasticity"].quantile([0.25, 0.5, 0.75])
    done(out, None, f"The median elasticity is {middle:.2f}, and half the series lie from {low:.2f} to {high:.2f}.")


COMMANDS = (order, elasticity)
