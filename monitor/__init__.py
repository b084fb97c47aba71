"""The live service. It imports no training library."""
