"""Labelled synthetic catheters on radiographs, with no torch."""

from typing import TYPE_CHECKING

from tubeseg.core.support.lazy import lazy_exports

if TYPE_CHECKING:
    from tubeseg.synth.dataset import SyntheticDataset
    from tubeseg.synth.phantom import chest_phantom, labelled_phantom
    from tubeseg.synth.projection import profile, sinogram
    from tubeseg.synth.recipe import Recipe
    from tubeseg.synth.sample import Sample
    from tubeseg.synth.synthesizer import Synthesizer

__all__ = [
    "Recipe",
    "Sample",
    "Synthesizer",
    "SyntheticDataset",
    "chest_phantom",
    "labelled_phantom",
    "profile",
    "sinogram",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "dataset": ["SyntheticDataset"],
        "phantom": ["chest_phantom", "labelled_phantom"],
        "projection": ["profile", "sinogram"],
        "recipe": ["Recipe"],
        "sample": ["Sample"],
        "synthesizer": ["Synthesizer"],
    },
)
