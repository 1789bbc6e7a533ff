"""The effects as one model: its prior is fitted once, and each series is set against it when it is forecast."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.gnban.default.effects import slopes
from gnban_rdl.forecasters.gnban.default.effects.baseline import Baseline, Sales, dispersion
from gnban_rdl.forecasters.gnban.default.effects.lifts import lifts, tallies
from gnban_rdl.forecasters.gnban.default.effects.occasions import SEASONAL, Occasions
from gnban_rdl.forecasters.gnban.default.effects.terms import Variable, calendar_terms
from gnban_rdl.forecasters.gnban.default.rhythm import Rhythm

NEIGHBOURS = "neighbours"
ROUNDS, OWN_ROUNDS = 3, 2  # of the prior's fit, and of a series' own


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

    def fit(self, cells: Cells) -> Self:
        history, sales, nodes = cells.history, cells.sales, cells.nodes
        baseline, terms = Baseline(history.step, history.observed), cells.terms[..., : history.observed]
        means, sizes = slopes.first_guess(self.variables, terms.shape[1] - sum(len(v.forms) for v in self.variables))
        coefficients, own = means.float().expand(len(nodes), -1), (slopes.DEPARTURE * sizes).square()
        codes = [self._codes(source, history)[..., : history.observed] for source in self.occasions]
        others = [torch.zeros(1, 1)] * len(codes)
        self.prior = {"slopes": means.new_zeros(int(nodes.max()) + 1, 0), "own slopes": own}
        for done in range(ROUNDS):
            if len(means):
                found = slopes.evidence(sales, terms, coefficients, sum(others, torch.zeros(1)), baseline)
                table, own = slopes.pooled(found, nodes, means, sizes, own)
                self.prior |= {"slopes": table, "own slopes": own}
                fresh = slopes.own_coefficients(found, table[nodes].sum(1), own, self.variables)[0]
                coefficients = slopes.damped(coefficients, fresh, terms)
            if done:
                logs = (coefficients[:, None] @ terms)[:, 0] + sum(others)
                expected = baseline.expected(sales, logs, smooth=True)
                # A group's noise is measured on its sums, since its members' errors go together.
                noises = (
                    dispersion(*(_by_node(each, nodes, sales) for each in (sales.units, expected))),
                    dispersion(sales.units, expected),
                )
                for place, code in enumerate(codes):
                    expected = expected * (-others[place]).exp()
                    others[place] = self._fit_lifts(place, cells, expected, code, *noises)
                    expected = expected * others[place].exp()
        return self

    def _fit_lifts(
        self, place: int, cells: Cells, expected: Tensor, codes: Tensor, noise: Tensor, own_noise: Tensor
    ) -> Tensor:
        """One source's factors, from the total down to the series. Returns their logs [series, observed]."""
        sales, nodes = cells.sales, cells.nodes
        parents = torch.from_numpy(self.occasions[place].parents(cells.history.step))
        sold, due = (tallies(values, codes, len(parents)) for values in (sales.units, expected))
        table, logs = torch.zeros(int(nodes.max()) + 1, len(parents)), torch.zeros_like(sold)
        for node in nodes.T:
            if node.any():
                present = node.unique()
                theirs = (_by_node(tally, nodes, sales)[present] for tally in (sold, due * logs.exp()))
                table[present] = lifts(*theirs, noise[present], parents, None)[0]
                logs = logs + table[node]
        own, shares = lifts(sold, due * logs.exp(), own_noise, parents, None)
        self.prior |= {f"lifts {place}": table, f"own lifts {place}": shares}
        return _placed(logs + own, codes)

    def logs(self, cells: Cells) -> Logs:
        """The log effects on each series."""
        history, sales, nodes = cells.history, cells.sales, cells.nodes
        baseline, past = Baseline(history.step, history.observed), slice(history.observed)
        codes = [self._codes(source, history) for source in self.occasions]
        tables = [self.prior[f"lifts {place}"][nodes].sum(1) for place in range(len(codes))]
        total = sum(map(_placed, tables, codes), torch.zeros(len(nodes), len(history.dates)))
        by_factor: dict[str, Tensor] = {}

        def credit(factor: str, logs: Tensor) -> None:
            by_factor[factor] = by_factor.get(factor, 0) + logs

        own_evidence, terms = {}, cells.terms
        if terms.shape[1]:
            prior = self.prior["slopes"][nodes].sum(1)
            coefficients = prior.float()
            for _ in range(OWN_ROUNDS):
                found = slopes.evidence(sales, terms[..., past], coefficients, total[:, past], baseline)
                fresh, shares = slopes.own_coefficients(found, prior, self.prior["own slopes"], self.variables)
                coefficients = slopes.damped(coefficients, fresh, terms[..., past])
            coefficients = fresh
            total = total + (coefficients[:, None] @ terms)[:, 0]
            recent = (history.observed - 1 - torch.arange(Rhythm.of(history.step).recent)).clamp(min=0)
            moves = terms[..., history.observed :] - terms[..., recent].mean(-1, keepdim=True)
            forms = [(variable.column, form) for variable in self.variables for form in variable.forms]
            for place, (column, form) in enumerate(forms + [(SEASONAL, "")] * (terms.shape[1] - len(forms))):
                credit(NEIGHBOURS if form == NEIGHBOURS else column, coefficients[:, place, None] * moves[:, place])
                if form == "level":
                    own_evidence.setdefault(column, shares[:, place])

        expected = baseline.expected(sales, total[:, past], smooth=True)
        noise = dispersion(sales.units, expected)
        for place, (source, table, code) in enumerate(zip(self.occasions, tables, codes, strict=True)):
            parents = torch.from_numpy(source.parents(history.step))
            sold, due = (tallies(values, code[..., past], len(parents)) for values in (sales.units, expected))
            own = lifts(sold, due, noise, parents, self.prior[f"own lifts {place}"])[0]
            change = _placed(own, code)
            total, expected = total + change, expected * change[:, past].exp()
            credit(source.factor, _placed(table + own, code[..., history.observed :]))
        return Logs(total, by_factor, own_evidence)

    @staticmethod
    def _codes(source: Occasions, history: History) -> Tensor:
        """[series, dates], or [dates] where all series have the same."""
        codes, row = source.codes(history)
        return torch.from_numpy(np.ascontiguousarray(codes[0] if len(codes) == 1 else codes[row]))


def _by_node(values: Tensor, nodes: Tensor, sales: Sales) -> Tensor:
    """[nodes, ...] the sums of the series' values, in which a large series counts for more."""
    sums, weighted = values.new_zeros(int(nodes.max()) + 1, values.shape[1]), values * sales.size.sqrt()
    for node in nodes.T:
        if node.any():
            sums.index_add_(0, node, weighted)
    return sums


def _placed(table: Tensor, codes: Tensor) -> Tensor:
    """[series, dates] from a value for each code [series, codes]."""
    return table.gather(1, codes.expand(len(table), -1))
