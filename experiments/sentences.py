"""Write the report's sentence for every series of the real sets, and check each claim against the forecast's arrays.

    python experiments/sentences.py --data DIR [SET ...]

The checks read the sentence as text and share no code with the report.
"""

import re
import sys
from collections.abc import Iterator

import common
import numpy as np
from decisions import ORIGINS, open_set

from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.report.gathering import views_of
from gnban_rdl.report.words import narrate
from gnban_rdl.scoring.outcome import Outcome

NUMBER = r"([+-]?[\d,]*\.?\d+)"
RECENT = {"hour": 168, "day": 28, "week": 8, "month": 3}


def number(text: str) -> float:
    return float(text.replace(",", ""))


def faults(sentence: str, outcome: Outcome, row: int) -> Iterator[str]:
    """The claims that are wrong."""
    history, steps = outcome.history, RECENT[outcome.history.step]
    sales, total = history.target[row], outcome.prediction.mean[row].sum(dtype=float)
    recent = sales[-steps:][~np.isnan(sales[-steps:])]
    baseline = recent.mean(dtype=float) * history.horizon if len(recent) else np.nan
    forecast = number(re.match(NUMBER, sentence)[1])
    if abs(forecast - total) > 0.0051 * (baseline if baseline > 0 else max(total, 1)):
        yield "forecast"
    if said := re.search(rf"(?:{NUMBER}% (above|below)|level with) the baseline of {NUMBER}", sentence):
        percent = number(said[1] or "0") * (1 if said[2] == "above" else -1)
        if (
            not np.isclose(number(said[3]), baseline, 0.0051)
            or abs(100 * (forecast / number(said[3]) - 1) - percent) > 0.501
        ):
            yield "baseline"
    elif baseline > 0:
        yield "no baseline"
    if ("has not sold yet" in sentence) != (not (sales > 0).any()) and not re.search("ended|is closed", sentence):
        yield "new"
    dormant = (sales > 0).any() and baseline == 0 and not (sales[-3 * steps :] > 0).any()
    if ("dormant" in sentence) != dormant and not re.search("ended|is closed", sentence):
        yield "dormant"
    for lead, cause, units in re.findall(rf"(Largest cause|Also|Within that): (.*?) \({NUMBER}\)\.", sentence):
        if lead == "Largest cause" and number(units) * (total - baseline) <= 0:
            yield "direction"
        yield from cause_faults(cause, number(units), outcome, row, steps)


def cause_faults(cause: str, units: float, outcome: Outcome, row: int, steps: int) -> Iterator[str]:
    history = outcome.history
    for column in history.columns:
        if not re.match(rf"{re.escape(column.name)}\b", cause):
            continue
        values = column.values[column.row[row], column.slot[history.observed - steps :]]
        past, ahead = values[:steps][~np.isnan(history.target[row, -steps:])], values[steps:]
        if len(np.unique(np.append(past, ahead))) == 1:
            yield "a cause that does not move"
        if said := re.match(rf".* {NUMBER} from {NUMBER},", cause):
            new, old = number(said[1]), number(said[2])
            if not (np.isclose(ahead, new, 1e-3).any() and np.isclose(past, old, 1e-3).any()):
                yield "values"
            if history.signs.get(column.name, 0) * (new - old) * units < 0:
                yield "sign"
        said = re.match(r".* on (\d+) of .* after (\d+) of", cause)
        if said and not column.labels and ((ahead == 1).sum(), (past == 1).sum()) != (int(said[1]), int(said[2])):
            yield "counts"
        if said and not column.labels and np.sign(ahead.mean() - past.mean()) != (1 if "more often" in cause else -1):
            yield "more or less"


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("sets", nargs="*", help="by default m5, favorita, rossmann and all of DIR/suite")
    parser.add_argument("--show", type=int, default=0, help="print this many sentences of each set")
    args = parser.parse_args()
    suite = sorted(path.parent.name for path in args.data.glob("suite/*/meta.json"))
    rows = []
    for name in args.sets or [*ORIGINS, *suite]:
        source, origins = open_set(name, args.data)
        options = Options(settings={"steps": 0}, device=args.device)
        outcome = common.run(source.spec, source.panel(origins[-1]), options, origins[-1])
        sentences = [sentence for sentence, _ in narrate(views_of(outcome))]
        wrong = [f"{fault}: {text}" for row, text in enumerate(sentences) for fault in faults(text, outcome, row)]
        shown = np.random.default_rng(0).permutation(sentences)[: args.show]
        print(name, *wrong[:5], *shown, sep="\n  ", file=sys.stderr)
        rows.append({"set": name, "sentences": len(sentences), "wrong": len(wrong)})
    print(common.markdown(rows))


if __name__ == "__main__":
    main()
