"""The effects as one model: its prior is fitted once, and each series is set against it when it is forecast."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.gnban.default.effects import slopes
from gnban_rdl.forecasters.gnban.default.effects.baseline import Baseline, Sales
from gnban_rdl.forecasters.gnban.default.effects.lifts import Lifts, Noise, by_node
from gnban_rdl.forecasters.gnban.default.effects.occasions import SEASONAL, Occasions
from gnban_rdl.forecasters.gnban.default.effects.terms import NEIGHBOURS, Variable, calendar_terms
from gnban_rdl.forecasters.gnban.default.rhythm import Rhythm

ROUNDS, OWN_ROUNDS = 2, 2  # of the prior's fit, and of a series' own
MOST_NEWTON_STEPS = 6  # in a round


class Cells(NamedTuple):
    """Some series, as the effects read them."""

    history: History
    sales: Sales
    terms: Tensor  # [series, terms, dates]
    nodes: Tensor  # [series, kinds] the groups that the prior knows, the total first; 0 for any other


class Logs(NamedTuple):
    total: Tensor  # [series, dates]
    by_factor: dict[str, Tensor]  # each [series, horizon]; a term's is against its recent mean
    own_evidence: dict[str, Tensor]  # each [series]


@dataclass
class Effects:
    variables: list[Variable]
    occasions: list[Occasions]
    prior: dict[str, Tensor]  # each group node's share of the effects, and how far a series may depart from them

    def terms(self, history: History, departures: Tensor, neighbours: Tensor) -> Tensor:
        """[series, terms, dates], from the variables' departures and from the neighbours' of those that have any."""
        theirs = iter(neighbours.unbind(1))
        terms = [
            term
            for variable, own in zip(self.variables, departures.unbind(1), strict=True)
            for term in variable.terms(own, next(theirs) if NEIGHBOURS in variable.forms else None)
        ]
        terms += calendar_terms(history.dates, history.step)[:, None].expand(-1, len(history), -1)
        return torch.stack(terms, 1) if terms else departures

    def fit(self, cells: Cells) -> None:
        """The slopes and each source of occasions are fitted in turn, each given the others."""
        history, sales, nodes = cells.history, cells.sales, cells.nodes
        baseline, terms = Baseline(history.step, history.observed), cells.terms[..., : history.observed]
        means, sizes = slopes.first_guess(self.variables, terms.shape[1])
        coefficients, own = means.float().expand(len(nodes), -1), slopes.first_variances(sizes)
        sources = [Lifts(source, history) for source in self.occasions]
        lifted = [torch.ones(1, 1)] * len(sources)
        group_units = by_node(sales.units, nodes, sales.size)
        for _ in range(ROUNDS):
            others = sum((factors.log() for factors in lifted), torch.zeros(1))
            for _ in range(MOST_NEWTON_STEPS if len(means) else 0):
                found = slopes.evidence(sales, terms, coefficients, others, baseline)
                table, own = slopes.pooled(found, nodes, means, sizes, own)
                self.prior |= {"slopes": table, "own slopes": own}
                fresh = slopes.own_coefficients(found, table[nodes].sum(1), own, self.variables)[0]
                coefficients, arrived = slopes.damped(coefficients, fresh, terms)
                if arrived:
                    break
            expected = baseline.expected(sales, slopes.applied(coefficients, terms) + others, smooth=True)
            # A group's noise is measured on its sums, since its members' errors go together.
            noises = Noise.of(group_units, by_node(expected, nodes, sales.size)), Noise.of(sales.units, expected)
            for place, source in enumerate(sources):
                expected /= lifted[place]
                table, shares, logs = source.fit(sales, expected, nodes, *noises)
                self.prior |= {f"lifts {place}": table, f"own lifts {place}": shares}
                lifted[place] = source.placed(logs.exp(), slice(history.observed))
                expected *= lifted[place]

    def logs(self, cells: Cells) -> Logs:
        """The log effects on each series."""
        history, sales, nodes = cells.history, cells.sales, cells.nodes
        baseline, past = Baseline(history.step, history.observed), slice(history.observed)
        sources = [Lifts(source, history) for source in self.occasions]
        tables = [self._of_groups(f"lifts {place}", nodes) for place in range(len(sources))]
        logs = Logs(torch.zeros(len(nodes), len(history.dates)), defaultdict(float), {})  # type: ignore[arg-type]
        for source, table in zip(sources, tables, strict=True):
            logs.total.add_(source.placed(table))
        if cells.terms.shape[1]:
            self._add_slopes(logs, cells, baseline)

        expected = baseline.expected(sales, logs.total[:, past], smooth=True)
        noise = Noise.of(sales.units, expected)
        for place, (source, table) in enumerate(zip(sources, tables, strict=True)):
            own = source.own(sales, expected, noise, self.prior[f"own lifts {place}"])
            own = own.maximum(source.least() - table)
            change = source.placed(own)
            logs.total.add_(change)
            expected *= change[:, past].exp()
            logs.by_factor[source.factor] += source.placed(table + own, slice(history.observed, None))
        return logs

    def _of_groups(self, name: str, nodes: Tensor) -> Tensor:
        """[series, ...] the sum of the shares of each series' groups. One that the fit did not meet has none."""
        table = self.prior[name]
        return table[nodes * (nodes < len(table))].sum(1)

    def _add_slopes(self, logs: Logs, cells: Cells, baseline: Baseline) -> None:
        observed = cells.history.observed
        past, ahead = cells.terms.tensor_split([observed], -1)
        prior = self._of_groups("slopes", cells.nodes)
        guess = prior.float()
        for _ in range(OWN_ROUNDS):
            found = slopes.evidence(cells.sales, past, guess, logs.total[:, :observed], baseline)
            coefficients, shares = slopes.own_coefficients(found, prior, self.prior["own slopes"], self.variables)
            guess = slopes.damped(guess, coefficients, past)[0]
        logs.total.add_(slopes.applied(coefficients, cells.terms))

        recent = (observed - 1 - torch.arange(Rhythm.of(cells.history.step).recent)).clamp(min=0)
        moves = coefficients[..., None] * (ahead - past[..., recent].mean(-1, keepdim=True))
        forms = [(variable.column, form) for variable in self.variables for form in variable.forms]
        for place, (column, form) in enumerate(forms):
            logs.by_factor[NEIGHBOURS if form == NEIGHBOURS else column] += moves[:, place]
            if form == "level":
                logs.own_evidence.setdefault(column, shares[:, place])
        logs.by_factor[SEASONAL] += moves[:, len(forms) :].sum(1)
