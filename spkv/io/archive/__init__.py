"""HDF5 archives. `docs/formats.md` describes them."""

from spkv.io.archive.reader import Archive, is_intact
from spkv.io.files.atomic import is_hdf5

__all__ = ["Archive", "is_hdf5", "is_intact"]
