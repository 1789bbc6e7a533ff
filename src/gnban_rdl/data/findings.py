"""What is wrong or doubtful in the data, and what was done about it."""

from dataclasses import dataclass

MAX_EXAMPLES = 3


@dataclass(frozen=True)
class Finding:
    """One kind of fault in the data. `dataclasses.asdict` gives its JSON, and `str` its sentence."""

    kind: str  # such as "late_feed"; docs/health.md lists them
    count: int
    problem: str  # a clause that holds the count: "2 stores have no rows for the last days"
    action: str  # what was done: "those days count as unknown"
    examples: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", int(self.count))
        object.__setattr__(self, "examples", tuple(map(str, self.examples[:MAX_EXAMPLES])))

    def __str__(self) -> str:
        examples = f" ({'; '.join(self.examples)})" if self.examples else ""
        return f"{self.problem}{examples}: {self.action}."
