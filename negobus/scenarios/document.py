"""The interface that the reader of each format implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

from negobus_schemas.scenario import Issue, Profile

Role = Literal["domain", "profile"]


class Document(ABC):
    """A domain, a profile, or some other file, whose `role` is None. It is made from its name and its text."""

    name: str
    role: Role | None
    description = ""

    @abstractmethod
    def issues(self) -> tuple[Issue, ...]: ...

    @abstractmethod
    def profile(self, domain: "Document", issues: Sequence[Issue]) -> Profile:
        """This profile, over the `issues` that `domain` gave."""

    def held_profiles(self) -> Sequence["Document"] | None:
        """The profiles inside this domain's own file, in a format that keeps them there."""
        return None
