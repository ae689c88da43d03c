"""Kaldi data directories, and the folders of recordings that they are made from."""
