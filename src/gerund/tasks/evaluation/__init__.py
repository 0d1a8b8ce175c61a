"""Measures a method on labelled videos: by the paper's protocols, or on anyone's own folder."""
