"""One job's share of a stage."""

from typing import NamedTuple


class Shard(NamedTuple):
    """Shard `number` of `total`, counted from 1."""

    number: int
    total: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        return cls(*map(int, text.split("/")))

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    def share(self, chunks: int) -> slice:
        """Its run of the chunks. With more shards than chunks, some are empty."""
        return slice((self.number - 1) * chunks // self.total, self.number * chunks // self.total)
