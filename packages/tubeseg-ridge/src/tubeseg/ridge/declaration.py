"""What the stage is called, needs and gives. Both the stage and the plugin module read it here."""

NAME = "ridge"
NEEDS = ("ett_tip",)
GIVES = ("devices",)
TYPES = ("ett",)
