"""The ranks of a distributed program: how they talk, and which of them counts each meter."""

from __future__ import annotations

import os
import sys
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")


class Offer(NamedTuple):
    """What one rank can measure."""

    node: str
    pid: int
    parent_pid: int
    meters: list[str]
    estimates: list[str]
    problem: str | None


def share_out(offers: list[Offer]) -> list[set[str]]:
    """Gives each meter of a node to the lowest rank that sees it."""
    processes = {(offer.node, offer.pid) for offer in offers if offer.estimates}
    taken: set[tuple[str, str]] = set()
    shares = []
    for offer in offers:
        share = {meter for meter in offer.meters if (offer.node, meter) not in taken}
        taken.update((offer.node, meter) for meter in share)
        # An estimate is of one process and its descendants, and Lightning's first rank starts the others.
        if (offer.node, offer.parent_pid) not in processes:
            share.update(offer.estimates)
        shares.append(share)
    return shares


def gather(group: Any, item: Item) -> list[Item]:
    """Every rank's item, in order of rank. No rank returns before all have called."""
    if group is None:
        return [item]
    items = [item] * group.get_world_size()
    group.all_gather_object(items, item)
    return items


def process_group() -> Any:
    distributed = sys.modules.get("torch.distributed")
    if distributed is not None and distributed.is_available() and distributed.is_initialized():
        return distributed
    return None


def node() -> str:
    """The boot id where there is one, as containers on one node have host names of their own."""
    path = os.path.join(os.environ.get("JOULEMARK_PROCFS") or "/proc", "sys/kernel/random/boot_id")
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return file.read().strip() or os.uname().nodename
    except OSError:
        return os.uname().nodename
