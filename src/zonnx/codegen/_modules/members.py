"""The tree of all that a model holds: layers, parameters and constants, each at a path."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from zonnx._graph.scopes import Scope
from zonnx._graph.weights import Weight
from zonnx.codegen._modules.steps import Step
from zonnx.codegen._origins import paths


class Kind(Enum):
    LAYER = auto()
    PARAMETER = auto()
    BUFFER = auto()
    """State that is not trained."""
    CONSTANT = auto()
    """A table that belongs to the architecture, and so to no checkpoint."""


@dataclass(eq=False)
class Member:
    kind: Kind
    tensors: dict[Scope, Weight]
    """By their paths within the member. One that is itself a tensor has the empty path."""
    path: Scope | None = None
    """Without one from the source model, it goes into the module of its readers."""
    name: str = ""
    """What to call it there."""
    ties: Mapping[Scope, Scope] = field(default_factory=dict)
    """For those of the tensors that several members share, the key that stands for them all."""
    constructor: str = ""
    settings: Mapping[str, object] = field(default_factory=dict)


class Tree:
    def __init__(
        self, members: Mapping[str, Member], steps: Iterable[Step], aliases: Iterable[Member]
    ) -> None:
        """Places the members, given by their variables, that any of the steps reads.

        Aliases, which nothing reads, are placed where there is room.
        """
        readers: defaultdict[str, list[Scope]] = defaultdict(list)
        for step in steps:
            for variable in filter(members.__contains__, step.reads):
                readers[variable].append(paths.outside_functions(step.scope))
        self.leaves: dict[Scope, Member] = {}
        self.children: defaultdict[Scope, dict[str, None]] = defaultdict(dict)
        self.paths: dict[str, Scope] = {}
        """Where the variables for members and modules lead."""
        used = [(variable, member) for variable, member in members.items() if variable in readers]
        for variable, member in used:
            if member.path:
                self._add(variable, member, member.path)
        places = {*self.leaves, *(scope for scopes in readers.values() for scope in scopes)}
        self._lists = {p[:i] for p in places for i, part in enumerate(p) if paths.is_index(part)}
        self._reserved = {prefix for place in places for prefix in (*paths.prefixes(place), place)}
        self._serials: defaultdict[Scope, int] = defaultdict(int)
        for variable, member in used:
            if not member.path:
                home = paths.common_prefix(*readers[variable])
                self._add(variable, member, self._free_path(home, member.name))
        for variable, _ in used:
            self._link(self.paths[variable])
        for alias in aliases:
            if alias.path and self._has_room(alias.path):
                self.leaves[alias.path] = alias
                self._link(alias.path)
        self._lengths = {
            path: max(map(int, names)) + 1
            for path, names in self.children.items()
            if all(map(paths.is_index, names))
        }

    def is_list(self, path: Scope) -> bool:
        """Whether all that the module holds is numbered."""
        return path in self._lengths

    def length(self, path: Scope) -> int:
        return self._lengths[path]

    def tensors(self) -> Iterator[tuple[Scope, Weight, Scope | None]]:
        """The key of each, its contents, and an earlier key that it is tied to."""
        firsts: dict[Scope, Scope] = {}
        for path, member in self.leaves.items():
            for inner, weight in member.tensors.items():
                key, tie = path + inner, member.ties.get(inner)
                first = firsts.setdefault(tie, key) if tie else key
                yield key, weight, None if first == key else first

    def _has_room(self, path: Scope) -> bool:
        is_taken = path in self.children or path in self.leaves
        return not is_taken and self.leaves.keys().isdisjoint(paths.prefixes(path))

    def _link(self, path: Scope) -> None:
        for prefix in paths.prefixes(path):
            self.children[prefix][path[len(prefix)]] = None

    def _add(self, variable: str, member: Member, path: Scope) -> None:
        self.leaves[path], self.paths[variable] = member, path

    def _free_path(self, module: Scope, name: str) -> Scope:
        module = next((p for p in paths.prefixes((*module, "")) if p in self.leaves), module)
        while module and (module in self.leaves or module in self._lists):
            module = module[:-1]
        first = path = (*module, paths.attribute_name(name))
        while path in self._reserved or path in self.leaves:
            self._serials[first] += 1
            path = (*module, f"{first[-1]}_{self._serials[first] + 1}")
        return path
