"""The libraries that can run a network, behind one interface. `tubeseg.detect.runner` chooses between them."""
