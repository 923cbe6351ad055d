"""What ingest holds in memory of one space, and how that is loaded."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from memlane_core.checkpoints.store import Checkpoints
from memlane_core.domain.state import State
from memlane_core.domain.turns import VERSION_COLUMNS, TurnVersions
from memlane_core.index.vectors import VectorSet
from memlane_core.log.records import Stored, decode
from memlane_core.runtime.watchdog import working_on
from memlane_ingest.projection.database import Database


@dataclass
class ProjectedSpace:
    name: str
    turn_versions: TurnVersions = field(default_factory=TurnVersions)
    state: State = field(default_factory=State)
    memory_vectors: VectorSet | None = None

    def fold(self, commits: Iterable[Stored]) -> None:
        """Fold commits whose rows are already in DuckDB."""
        for stored in commits:
            with working_on(self.name, stored.sequence, "load"):
                self.state.evolve(decode(stored))
        self.state.take_touched()


async def load(
    name: str, until: int, database: Database, commits: Checkpoints[ProjectedSpace]
) -> ProjectedSpace:
    columns = ", ".join(f'"{column}"' for column in VERSION_COLUMNS)
    versions = await database.query(
        f"SELECT {columns} FROM turn_versions WHERE space = ? ORDER BY ordinal", [name]
    )
    space = await commits.load(name, until)
    space.turn_versions.load(versions)
    return space
