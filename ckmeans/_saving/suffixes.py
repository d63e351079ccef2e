"""Refuses names for a model file whose ending promises another format."""

import os

lazy from ckmeans._types import Path

# .zip is allowed, because a model file is a zip archive. So are endings that name no particular format, such as .bin.
FOREIGN_ENDINGS = {
    "models": "onnx ort pmml pt pth pt2 safetensors gguf pb tflite keras mlmodel mlpackage faiss skops",
    "objects": "pkl pickle joblib dill cloudpickle msgpack cbor bson rds rda rdata",
    "arrays": "npy h5 hdf hdf5 nc mat zarr",
    "tables": "csv tsv arff xls xlsx xlsm xlsb ods parquet pq feather arrow avro orc sqlite sqlite3",
    "text": "txt json jsonl ndjson yaml yml toml xml html htm md py ipynb",
    "pictures and documents": "png jpg jpeg gif bmp tif tiff webp svg eps pdf docx pptx",
    "archives": "gz tgz bz2 xz zst lz4 tar 7z rar",
}


def check_model_path(path: Path) -> None:
    name = os.fsdecode(path)
    stem, dot, ending = name.rpartition(".")
    if dot and any(ending.lower() in endings.split() for endings in FOREIGN_ENDINGS.values()):
        raise ValueError(
            f"cannot save a model as {name!r}, because .{ending} is the ending of another format; "
            f"a model is a NumPy archive, so call it {stem + '.npz'!r}"
        )
