"""Measuring a method on labelled videos: the paper's protocols, or anyone's own folder."""
