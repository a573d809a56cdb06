"""Language models: the protocol, the llama.cpp back end, and getting a model onto the disk."""
