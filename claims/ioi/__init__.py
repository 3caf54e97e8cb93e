"""Indirect object identification: a circuit in GPT-2 small."""
