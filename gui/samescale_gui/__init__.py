"""The SameScale window. It shows what the engine computes, and computes no statistics itself."""
