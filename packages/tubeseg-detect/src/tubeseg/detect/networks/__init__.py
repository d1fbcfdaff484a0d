"""The torch modules. They know tensors, and nothing of films or files."""
