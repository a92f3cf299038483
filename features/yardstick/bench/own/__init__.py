"""Workloads for coddy alone: what peers lack, or cannot be driven to do alike.

A module with rows has one subject and a `WORKLOADS` table, which is merged below. A workload is an
async function from a `Rig` to samples named "<workload>/<metric>", and raises `Failure` when a
result is wrong. It need not start an ACP agent. One named "<row>@<column>" is shown in a grid.
"""

from ..workloads import Workload
from . import (
    background,
    console,
    crowd,
    delegation,
    grid,
    growth,
    listing,
    remote,
    search,
    surroundings,
    transcript,
    workflow,
    worktree,
)

OWN_WORKLOADS: dict[str, Workload] = {
    **grid.WORKLOADS,
    **delegation.WORKLOADS,
    **listing.WORKLOADS,
    **crowd.WORKLOADS,
    **workflow.WORKLOADS,
    **console.WORKLOADS,
    **growth.WORKLOADS,
    **transcript.WORKLOADS,
    **surroundings.WORKLOADS,
    **background.WORKLOADS,
    **search.WORKLOADS,
    **worktree.WORKLOADS,
    **remote.WORKLOADS,
}
