"""What the learnt stages are called and what they give. Both the stages and the plugin module read it here."""

from typing import NamedTuple


class Declaration(NamedTuple):
    """A stage's name, and the kinds of finding that it needs and gives."""

    name: str
    needs: tuple[str, ...]
    gives: tuple[str, ...]


VIEW = Declaration("view", (), ("view", "right_dome", "left_dome", "hiatus", "cavoatrial"))
LANDMARKS = Declaration("landmarks", (), ("ett_tip", "carina"))
CATHETERS = Declaration("catheters", (), ("devices", "maps"))
