"""Forward models of who survives a fight (Uriarte and Ontañón, 2015)."""

from jaxrts.combat.armies import Armies, Parameters, similarity
from jaxrts.combat.combats import load_combats, save_combats
from jaxrts.combat.decreased import decreased
from jaxrts.combat.deployment import deploy
from jaxrts.combat.lanchester import lanchester
from jaxrts.combat.learning import fit, load_fitted, save_fitted
from jaxrts.combat.leaves import leaf_value
from jaxrts.combat.rosters import microrts_roster, starcraft_roster
from jaxrts.combat.spatial import spatial
from jaxrts.combat.sustained import sustained

__all__ = [
    "Armies",
    "Parameters",
    "decreased",
    "deploy",
    "fit",
    "lanchester",
    "leaf_value",
    "load_combats",
    "load_fitted",
    "microrts_roster",
    "save_combats",
    "save_fitted",
    "similarity",
    "spatial",
    "starcraft_roster",
    "sustained",
]
