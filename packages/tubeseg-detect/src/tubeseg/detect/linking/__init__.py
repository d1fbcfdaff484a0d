"""From likelihood maps to devices. Lengths here are pixels of a film of 512², about 0.75 mm each."""
