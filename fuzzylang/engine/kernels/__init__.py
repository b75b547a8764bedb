"""All the arithmetic of inference, in the part of Python that `machine` describes."""
