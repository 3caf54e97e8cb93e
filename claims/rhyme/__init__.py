"""Phonetic representations and a rhyming circuit."""
