from .dataset import SyntheticDataset
from .phantom import chest_phantom, labelled_phantom
from .projection import profile, sinogram
from .recipe import Recipe
from .sample import Sample
from .synthesizer import Synthesizer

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
